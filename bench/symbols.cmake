add_executable(name_with_grapnel name_with_grapnel.c)
target_link_libraries(name_with_grapnel PRIVATE grapnel::inspect)

# gcc ships libbacktrace. It also reads every library of the running program, so it is given none.
execute_process(COMMAND gcc -print-file-name=libbacktrace.a OUTPUT_VARIABLE libbacktrace OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(REPLACE_FILENAME libbacktrace include OUTPUT_VARIABLE gcc_headers)
add_executable(name_with_libbacktrace name_with_libbacktrace.c)
target_compile_options(name_with_libbacktrace PRIVATE -idirafter ${gcc_headers})
target_link_libraries(name_with_libbacktrace PRIVATE ${libbacktrace} -static)
