add_executable(snapshots snapshots.c)
target_link_libraries(snapshots PRIVATE grapnel::grapnel grapnel::inspect)
