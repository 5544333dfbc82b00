add_library(malloc_stacks MODULE malloc_stacks.c)
target_link_libraries(malloc_stacks PRIVATE grapnel::grapnel)
