# The programs of each benchmark are in NAME.cmake, and its driver is bench_NAME.py.
file(GLOB benchmarks CONFIGURE_DEPENDS *.cmake)
foreach(benchmark ${benchmarks})
  include(${benchmark})
endforeach()
