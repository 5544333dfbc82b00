if(NOT GRAPNEL_FUZZ)
  add_subdirectory(unit)
endif()
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(fuzz)
endif()
if(GRAPNEL_FUZZ OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_subdirectory(../bench ../bench)

# The end-to-end tests compile these themselves, in many ways. Here they are compiled for the warnings.
file(GLOB programs CONFIGURE_DEPENDS programs/*.c stress/*.c)
add_library(test_programs OBJECT ${programs})
target_compile_options(test_programs PRIVATE -Wno-unknown-pragmas)
