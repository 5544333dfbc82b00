# Refuses early what grapnel cannot run on.
include(CheckSymbolExists)

set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(_dl_find_object dlfcn.h GRAPNEL_HAS_FIND_OBJECT)
unset(CMAKE_REQUIRED_DEFINITIONS)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8 OR NOT GRAPNEL_HAS_FIND_OBJECT)
  message(FATAL_ERROR "grapnel needs 64-bit Linux with glibc 2.35 or later.")
endif()

set(GRAPNEL_CPU ${CMAKE_SYSTEM_PROCESSOR})
if(NOT GRAPNEL_CPU MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "grapnel cannot patch code for ${GRAPNEL_CPU}: it runs on x86-64 and AArch64.")
endif()
if(GRAPNEL_CPU STREQUAL "aarch64")
  # A program keeps BTI only if all that it links has it. libgcc's atomics would need their constructor to have run.
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-mbranch-protection=standard;-mno-outline-atomics>")
endif()
