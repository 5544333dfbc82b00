# Sets llvm_majors to each LLVM from 14 on whose headers are installed, and llvm_MAJOR_include to where they are.
# LLVM's own CMake package cannot be loaded for several versions at once.
set(GRAPNEL_LLVM_CONFIGS "" CACHE STRING "The llvm-config of each LLVM to build a plugin for; empty for all that are found")

set(configs ${GRAPNEL_LLVM_CONFIGS})
if(NOT configs)
  string(REPLACE ":" ";" directories "$ENV{PATH}")
  list(TRANSFORM directories APPEND "/llvm-config*" OUTPUT_VARIABLE patterns)
  file(GLOB configs ${patterns} /usr/lib/llvm*/bin/llvm-config /usr/lib64/llvm*/bin/llvm-config)
endif()

set(llvm_majors)
foreach(config ${configs})
  execute_process(COMMAND ${config} --version --includedir OUTPUT_VARIABLE answer ERROR_QUIET)
  string(REGEX MATCH "^([0-9]+)[^\n]*\n([^\n]+)" understood "${answer}")
  if(understood AND CMAKE_MATCH_1 GREATER_EQUAL 14 AND NOT CMAKE_MATCH_1 IN_LIST llvm_majors
     AND EXISTS "${CMAKE_MATCH_2}/llvm/Passes/PassBuilder.h")
    list(APPEND llvm_majors ${CMAKE_MATCH_1})
    set(llvm_${CMAKE_MATCH_1}_include ${CMAKE_MATCH_2})
  endif()
endforeach()
list(SORT llvm_majors COMPARE NATURAL)
