/* The CPU that this build runs on. Its table is a constant here, so hot loops compile for it alone.
 * HOST_THREAD_HEAD bytes of glibc's thread descriptor are less than all of it, and hold its stack's bounds. */
#pragma once

#if defined(__x86_64__) && defined(__LP64__)
#include "core/arch/x86_64/cpu.h"
#define HOST_CPU cpu_x86_64
#define HOST_THREAD_HEAD 0x700
#elif defined(__aarch64__) && defined(__LP64__)
#include "core/arch/aarch64/cpu.h"
#define HOST_CPU cpu_aarch64
#define HOST_THREAD_HEAD 0x500
#else
#error "grapnel runs on x86-64 and AArch64 only"
#endif
