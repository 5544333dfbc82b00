add_library(malloc_stacks MODULE malloc_stacks.c)
target_link_libraries(malloc_stacks PRIVATE grapnel::grapnel)
add_executable(made_stacks made_stacks.c)
target_link_libraries(made_stacks PRIVATE grapnel::grapnel)
