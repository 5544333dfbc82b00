# How all of grapnel's code is compiled and linked.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD OFF) # static names repeat from file to file
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # `ld -r` makes the static libraries, and needs machine code
if(CMAKE_C_FLAGS MATCHES -flto)
  add_compile_options(-fno-lto)
endif()
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
else()
  # A parent's choice of warnings is for its own code, and a sanitizer would take the reading of stacks for a fault.
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-w;-fno-sanitize=all;-fno-lto>")
endif()

add_compile_definitions(_GNU_SOURCE)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wconversion;-Wstrict-prototypes;-Wmissing-prototypes;-Wformat=2>"
  "$<$<AND:$<COMPILE_LANGUAGE:C>,$<BOOL:${GRAPNEL_WERROR}>>:-Werror>")
if(GRAPNEL_FUZZ)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link,address,undefined;-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=fuzzer,address,undefined)
endif()

# The build tree has the layout of an installed one, so the command finds its private files the same way in both.
set(GRAPNEL_PRIVATE_DIR ${CMAKE_INSTALL_LIBDIR}/grapnel)
set(GRAPNEL_FULL_PRIVATE_DIR ${CMAKE_INSTALL_FULL_LIBDIR}/grapnel)
file(RELATIVE_PATH GRAPNEL_BIN_TO_PRIVATE ${CMAKE_INSTALL_FULL_BINDIR} ${GRAPNEL_FULL_PRIVATE_DIR})
set(GRAPNEL_BUILD_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
cmake_path(SET GRAPNEL_BUILD_PRIVATE_DIR NORMALIZE ${GRAPNEL_BUILD_BIN_DIR}/${GRAPNEL_BIN_TO_PRIVATE})
set(GRAPNEL_BUILD_LIB_DIR ${PROJECT_BINARY_DIR}/lib)

# A layer's objects: every source file under the given folders of src/.
function(grapnel_objects name)
  list(TRANSFORM ARGN APPEND "/*.[cS]" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "_main\\.c$")
  set(other_cpus x86_64 aarch64)
  list(REMOVE_ITEM other_cpus ${GRAPNEL_CPU})
  list(FILTER sources EXCLUDE REGEX "/${other_cpus}/[^/]+$")
  add_library(${name} OBJECT ${sources})
  # No PLT: lazy binding inside a signal handler or a hook would enter the loader.
  target_compile_options(${name} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-fvisibility=hidden;-fno-plt;-ffunction-sections;-fdata-sections>")
endfunction()

# For objects that run in a host, whatever the build type and the flags of a distribution or a parent project: the hooks
# rely on tail calls to leave no frame behind, and a fortified function could be a sanitizer's.
function(grapnel_runs_inside)
  foreach(objects ${ARGN})
    target_compile_options(${objects} PRIVATE "$<$<COMPILE_LANGUAGE:C>:-O2;-U_FORTIFY_SOURCE;-fno-lto>")
  endforeach()
endfunction()

# Shared and static forms of a public library. The static one is a single object with its internal symbols made
# local, so that they cannot clash with a program's.
function(grapnel_library target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "FILE;EXPORT" "OBJECTS;ARCHIVES;LIBRARIES")
  list(TRANSFORM ARG_OBJECTS REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
  set(version_script ${PROJECT_SOURCE_DIR}/cmake/${ARG_FILE}.map)

  add_library(${target} SHARED ${objects})
  target_link_libraries(${target} PRIVATE ${ARG_ARCHIVES} ${ARG_LIBRARIES})
  target_link_options(${target} PRIVATE LINKER:--version-script=${version_script},--gc-sections,-z,now,-z,defs
                      LINKER:-z,nodelete) # patched code and the loader keep pointers into it
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                        LINK_DEPENDS ${version_script} EXPORT_NAME ${ARG_EXPORT})

  file(STRINGS ${version_script} exported REGEX "grapnel_[a-z_]+;")
  list(TRANSFORM exported REPLACE ".*(grapnel_[a-z_]+).*" "\\1")
  list(FILTER exported INCLUDE REGEX "^grapnel_")
  list(TRANSFORM exported PREPEND "--undefined=" OUTPUT_VARIABLE roots)
  list(TRANSFORM exported PREPEND "--keep-global-symbol=" OUTPUT_VARIABLE kept)
  set(whole ${CMAKE_CURRENT_BINARY_DIR}/${ARG_FILE}.o)
  add_custom_command(OUTPUT ${whole}
    COMMAND ${CMAKE_LINKER} -r --gc-sections ${roots} -o ${whole}.all ${objects} ${ARG_ARCHIVES}
    COMMAND ${CMAKE_OBJCOPY} ${kept} ${whole}.all ${whole}
    DEPENDS ${ARG_OBJECTS} ${objects} ${version_script} COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${target}_static STATIC ${whole})
  target_link_libraries(${target}_static INTERFACE ${ARG_LIBRARIES})
  set_target_properties(${target}_static PROPERTIES EXPORT_NAME ${ARG_EXPORT}_static)

  foreach(form "" _static)
    set_target_properties(${target}${form} PROPERTIES OUTPUT_NAME ${ARG_FILE} LINKER_LANGUAGE C
      LIBRARY_OUTPUT_DIRECTORY ${GRAPNEL_BUILD_LIB_DIR} ARCHIVE_OUTPUT_DIRECTORY ${GRAPNEL_BUILD_LIB_DIR})
    target_include_directories(${target}${form} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    add_library(grapnel::${ARG_EXPORT}${form} ALIAS ${target}${form})
  endforeach()
endfunction()
