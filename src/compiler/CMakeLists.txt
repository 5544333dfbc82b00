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

# LLVM's own symbols come from the compiler that loads the plugin.
foreach(major ${llvm_majors})
  set(plugin grapnel_plugin_${major})
  grapnel_pass_objects(${major})
  add_library(${plugin} MODULE plugin/plugin.cpp ${bridges})
  target_compile_features(${plugin} PRIVATE cxx_std_17)
  target_compile_definitions(${plugin} PRIVATE GRAPNEL_VERSION="${PROJECT_VERSION}")
  # Full debug info for LLVM's headers would double the time to build.
  target_compile_options(${plugin} PRIVATE -fno-rtti -fno-exceptions -g1 -Wall -Wextra $<$<BOOL:${GRAPNEL_WERROR}>:-Werror>)
  target_link_libraries(${plugin} PRIVATE grapnel_pass_${major} grapnel_rules grapnel_plugin_support ${GRAPNEL_LIBIBERTY})
  target_link_options(${plugin} PRIVATE LINKER:--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map)
  # One source, so that LLVM's headers are read once.
  set_target_properties(${plugin} PROPERTIES PREFIX "" OUTPUT_NAME grapnel-llvm-${major} UNITY_BUILD ON
                        LIBRARY_OUTPUT_DIRECTORY ${GRAPNEL_BUILD_PRIVATE_DIR})
  install(TARGETS ${plugin} DESTINATION ${GRAPNEL_PRIVATE_DIR})
endforeach()
