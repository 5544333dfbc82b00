# Refuses early what grapnel cannot run on.
include(CheckSymbolExists)

set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(_dl_find_object dlfcn.h GRAPNEL_HAS_FIND_OBJECT)
unset(CMAKE_REQUIRED_DEFINITIONS)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8 OR NOT GRAPNEL_HAS_FIND_OBJECT)
  message(FATAL_ERROR "grapnel needs 64-bit Linux with glibc 2.35 or later.")
endif()

set(GRAPNEL_CPU ${CMAKE_SYSTEM_PROCESSOR})
if(NOT GRAPNEL_CPU STREQUAL "x86_64" AND NOT (GRAPNEL_CPU STREQUAL "aarch64" AND GRAPNEL_CORE_ONLY))
  message(FATAL_ERROR "grapnel cannot patch code for ${GRAPNEL_CPU}: it runs on x86-64. "
                      "For AArch64, -DGRAPNEL_CORE_ONLY=ON builds the unwinder alone.")
endif()
