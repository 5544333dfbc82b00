# Built without sibling calls, so that the stacks in the README show every function.
add_executable(leaky-server leaky_server.c)
add_executable(service service.c)
foreach(example leaky-server service)
  target_compile_options(${example} PRIVATE -g -fno-optimize-sibling-calls)
endforeach()

# These are for building against an installed grapnel. Here they are compiled for the warnings.
if(GRAPNEL_TESTS)
  add_library(library_examples OBJECT count_allocations.c crash_handler.c no_leaks_test.c
              api_table/app.c api_table/backend.c api_table/front.c api_table/hijack.c
              preload/acme.c preload/app.c preload/hijack.c riscv64_sum/main.c)
endif()
