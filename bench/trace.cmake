add_executable(small_calls small_calls.c)
