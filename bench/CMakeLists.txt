add_executable(create_join create_join.c)
add_executable(leak_many leak_many.c)
add_library(malloc_stacks MODULE malloc_stacks.c)
target_link_libraries(malloc_stacks PRIVATE grapnel::grapnel)
