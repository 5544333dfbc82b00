grapnel_objects(grapnel_rules rules)
if(GRAPNEL_FUZZ)
  return()
endif()
grapnel_objects(grapnel_driver driver)
target_link_libraries(grapnel_command PRIVATE grapnel_rules grapnel_driver)

include(find_llvm.cmake)
if(NOT llvm_majors)
  message(STATUS "No headers of LLVM 14 or later: `grapnel cc` will have no plugin")
  return()
endif()

# The C parts, which are all that the lint needs.
function(grapnel_pass_objects major)
  grapnel_objects(grapnel_pass_${major} pass machine ir plugin)
  target_include_directories(grapnel_pass_${major} SYSTEM PUBLIC ${llvm_${major}_include})
  target_compile_options(grapnel_pass_${major} PRIVATE $<$<COMPILE_LANGUAGE:ASM>:-I${CMAKE_CURRENT_SOURCE_DIR}/machine>)
endfunction()
file(GLOB keepers machine/keeper_*.s)
set_source_files_properties(machine/keepers.S PROPERTIES OBJECT_DEPENDS "${keepers}")

grapnel_objects(grapnel_source source)

list(GET llvm_majors 0 oldest)
if(NOT GRAPNEL_PLUGINS OR NOT CMAKE_CXX_COMPILER)
  message(STATUS "GRAPNEL_PLUGINS is off, or there is no C++ compiler: `grapnel cc` will have no plugin")
  if(GRAPNEL_TESTS)
    grapnel_pass_objects(${oldest})
    add_library(grapnel_sum_example OBJECT ${PROJECT_SOURCE_DIR}/examples/riscv64_sum/build_sum.c)
    target_include_directories(grapnel_sum_example SYSTEM PRIVATE ${llvm_${oldest}_include})
  endif()
  return()
endif()

# An archive, so that a plugin takes only what it uses and needs none of the command's libraries.
add_library(grapnel_plugin_support STATIC $<TARGET_OBJECTS:grapnel_core> $<TARGET_OBJECTS:grapnel_outside>)
set_target_properties(grapnel_plugin_support PROPERTIES LINKER_LANGUAGE C)
file(GLOB bridges CONFIGURE_DEPENDS bridge/*.cpp)

# LLVM's and clang's own symbols come from the compiler that loads the plugin.
function(grapnel_plugin plugin file major)
  add_library(${plugin} MODULE ${ARGN})
  target_include_directories(${plugin} SYSTEM PRIVATE ${llvm_${major}_include})
  target_compile_features(${plugin} PRIVATE cxx_std_17)
  target_compile_definitions(${plugin} PRIVATE GRAPNEL_VERSION="${PROJECT_VERSION}")
  # Full debug info for LLVM's headers would double the time to build.
  target_compile_options(${plugin} PRIVATE -fno-rtti -fno-exceptions -g1 -Wall -Wextra $<$<BOOL:${GRAPNEL_WERROR}>:-Werror>)
  target_link_libraries(${plugin} PRIVATE grapnel_rules grapnel_plugin_support ${GRAPNEL_LIBIBERTY})
  target_link_options(${plugin} PRIVATE LINKER:--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map)
  # One source, so that LLVM's headers are read once.
  set_target_properties(${plugin} PROPERTIES PREFIX "" OUTPUT_NAME ${file}-${major} UNITY_BUILD ON
                        LIBRARY_OUTPUT_DIRECTORY ${GRAPNEL_BUILD_PRIVATE_DIR})
  install(TARGETS ${plugin} DESTINATION ${GRAPNEL_PRIVATE_DIR})
endfunction()

foreach(major ${llvm_majors})
  grapnel_pass_objects(${major})
  grapnel_plugin(grapnel_plugin_${major} grapnel-llvm ${major} plugin/plugin.cpp ${bridges})
  target_link_libraries(grapnel_plugin_${major} PRIVATE grapnel_pass_${major})
  # A file of its own, as opt has none of clang's symbols.
  if(EXISTS ${llvm_${major}_include}/clang/Frontend/FrontendPluginRegistry.h)
    grapnel_plugin(grapnel_source_${major} grapnel-clang ${major} source/plugin.cpp source/lines.cpp source/empties.cpp)
    target_link_libraries(grapnel_source_${major} PRIVATE grapnel_source)
    target_compile_options(grapnel_source_${major} PRIVATE -Wno-nonnull) # gcc misjudges clang's lazy pointers
  else()
    message(STATUS "No headers of clang ${major} (Debian: libclang-${major}-dev): `grapnel cc` will not read the source")
  endif()
endforeach()
