/* The CPU that this build runs on. Its table is a constant here, so hot loops compile for it alone.
 *
 * HOST_THREAD_HEAD bytes of glibc's thread descriptor are less than all of it, and hold its stack's bounds.
 * HOST_STUB_REACH is how far a stub may lie from its function, and still reach what that does.
 * HOST_PLT_HEAD bytes of a stub in the PLT show which slot it reads. */
#pragma once

#if defined(__x86_64__) && defined(__LP64__)
#include "core/arch/x86_64/cpu.h"
#define HOST_CPU cpu_x86_64
#define HOST_THREAD_HEAD 0x700
#define HOST_STUB_REACH (1U << 30)
#define HOST_PLT_HEAD 11
#define HOST_LARGEST_PAGE 0x1000
#define HOST_KEEPS_LOADS_IN_ORDER true
#elif defined(__aarch64__) && defined(__LP64__)
#include "core/arch/aarch64/cpu.h"
#define HOST_CPU cpu_aarch64
#define HOST_THREAD_HEAD 0x500
#define HOST_STUB_REACH (127U << 20)
#define HOST_PLT_HEAD 16
#define HOST_LARGEST_PAGE 0x10000
#define HOST_KEEPS_LOADS_IN_ORDER false
#else
#error "grapnel runs on x86-64 and AArch64 only"
#endif
