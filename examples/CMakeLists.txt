# Built without sibling calls, so that the stacks in the README show every function.
add_executable(leaky-server leaky_server.c)
target_compile_options(leaky-server PRIVATE -g -fno-optimize-sibling-calls)
