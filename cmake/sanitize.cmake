# Puts the command and libgrapnel-inspect under AddressSanitizer and UBSan. What runs inside other programs stays plain.
set(sanitizers -fsanitize=address,undefined)

get_target_property(core_sources grapnel_core SOURCES)
list(TRANSFORM core_sources PREPEND ${PROJECT_SOURCE_DIR}/src/ REGEX "^[^/]")
add_library(grapnel_sanitized_core OBJECT ${core_sources})
target_sources(grapnel_command PRIVATE tests/stress/sanitizer_options.c)
target_compile_definitions(grapnel_command PRIVATE REPORTS="${PROJECT_BINARY_DIR}/reports")

foreach(target grapnel_sanitized_core grapnel_outside grapnel_rules grapnel_driver grapnel_command)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:${sanitizers};-fno-sanitize-recover=all;-O1>")
endforeach()
target_link_options(grapnel_command PRIVATE ${sanitizers})
target_link_options(grapnel_inspect PUBLIC ${sanitizers})
target_link_options(grapnel_inspect_static INTERFACE ${sanitizers})
file(READ ${PROJECT_BINARY_DIR}/grapnel-inspect.pc package)
string(REPLACE "Libs:" "Libs: ${sanitizers}" package "${package}")
file(WRITE ${PROJECT_BINARY_DIR}/grapnel-inspect.pc "${package}")

# A sanitized plugin would not load into clang, so those of the test preset stand in.
install(DIRECTORY ${PROJECT_BINARY_DIR}/../test/${GRAPNEL_PRIVATE_DIR}/ DESTINATION ${GRAPNEL_PRIVATE_DIR}
        FILES_MATCHING REGEX "grapnel-(llvm|clang)-")
