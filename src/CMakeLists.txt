find_path(GRAPNEL_XXHASH_DIR xxhash.h REQUIRED)

grapnel_objects(grapnel_core core/base core/image core/unwind core/layout core/arch/${GRAPNEL_CPU})
file(GLOB shared_by_cpus CONFIGURE_DEPENDS core/arch/*.c)
target_sources(grapnel_core PRIVATE ${shared_by_cpus})

grapnel_objects(grapnel_hook inside/hook)
grapnel_objects(grapnel_record inside/record)
if(NOT GRAPNEL_FUZZ)
  grapnel_runs_inside(grapnel_core grapnel_hook grapnel_record)
  grapnel_library(grapnel_library FILE grapnel EXPORT grapnel OBJECTS grapnel_core grapnel_hook grapnel_record)
  # gcc -static leaves the index of the unwind tables out.
  target_link_options(grapnel_library_static INTERFACE LINKER:--eh-frame-hdr)
endif()

include(../cmake/dependencies.cmake)
if(missing_dependencies)
  return()
endif()
grapnel_objects(grapnel_outside outside)
target_include_directories(grapnel_outside SYSTEM PUBLIC ${GRAPNEL_OUTSIDE_INCLUDE_DIRS})
target_compile_definitions(grapnel_outside PRIVATE GRAPNEL_PRIVATE_DIRECTORY="${GRAPNEL_BIN_TO_PRIVATE}")
target_link_libraries(grapnel_outside PUBLIC ${GRAPNEL_LIBIBERTY} ${GRAPNEL_OUTSIDE_LDFLAGS})
set_source_files_properties(outside/report/profile_page.S PROPERTIES COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_SOURCE_DIR}
                            OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/outside/report/profile_page.html)
if(GRAPNEL_FUZZ)
  return()
endif()

grapnel_objects(grapnel_agent_start inside/agent)
grapnel_objects(grapnel_tracing_agent_start inside/agent)
target_compile_definitions(grapnel_tracing_agent_start PRIVATE TRACES=1)
grapnel_runs_inside(grapnel_agent_start grapnel_tracing_agent_start)
set_source_files_properties(inside/agent/strings.c PROPERTIES COMPILE_OPTIONS "-ffreestanding")

set(outside_core grapnel_core)
if(GRAPNEL_SANITIZE)
  set(outside_core grapnel_sanitized_core)
endif()
grapnel_library(grapnel_inspect FILE grapnel-inspect EXPORT inspect OBJECTS ${outside_core} grapnel_outside
                ARCHIVES ${GRAPNEL_LIBIBERTY} LIBRARIES dw elf deflate zstd lzma jansson)

foreach(agent grapnel_agent grapnel_tracing_agent)
  add_library(${agent} MODULE)
  target_link_libraries(${agent} PRIVATE grapnel_core grapnel_hook grapnel_record ${agent}_start)
  target_link_options(${agent} PRIVATE -nostartfiles LINKER:--as-needed
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/agent.map,--gc-sections
    LINKER:-z,initfirst LINKER:-z,now LINKER:-z,nodelete LINKER:-z,defs)
  string(REPLACE _ - file_name ${agent})
  set_target_properties(${agent} PROPERTIES OUTPUT_NAME ${file_name}
                        LIBRARY_OUTPUT_DIRECTORY ${GRAPNEL_BUILD_PRIVATE_DIR})
endforeach()

add_executable(grapnel_witness outside/control/witness_main.c outside/target/proc_fields.c core/base/text.c)
set_target_properties(grapnel_witness PROPERTIES OUTPUT_NAME signal-witness
                      RUNTIME_OUTPUT_DIRECTORY ${GRAPNEL_BUILD_PRIVATE_DIR})

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(grapnel_command ${cli_sources})
target_compile_definitions(grapnel_command PRIVATE GRAPNEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(grapnel_command PRIVATE ${outside_core} grapnel_outside)
target_link_options(grapnel_command PRIVATE LINKER:--gc-sections)
set_target_properties(grapnel_command PROPERTIES OUTPUT_NAME grapnel RUNTIME_OUTPUT_DIRECTORY ${GRAPNEL_BUILD_BIN_DIR})
add_dependencies(grapnel_command grapnel_agent grapnel_tracing_agent grapnel_witness)
add_custom_command(TARGET grapnel_command POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink grapnel ${GRAPNEL_BUILD_BIN_DIR}/grapnel-addr2line)
