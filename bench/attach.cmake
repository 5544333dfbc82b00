add_executable(longest_pause longest_pause.c)
add_executable(server_load server_load.c)
