# bench_cc.py compiles it with each clang. Here it is compiled for the warnings.
add_library(inserted_calls OBJECT inserted_calls.c)
