add_executable(create_join create_join.c)
add_executable(leak_many leak_many.c)
