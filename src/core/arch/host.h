/* The CPU that this build runs on. Its table is a constant here, so hot loops compile for it alone. */
#pragma once

#if defined(__x86_64__) && defined(__LP64__)
#include "core/arch/x86_64/cpu.h"
#define HOST_CPU cpu_x86_64
#elif defined(__aarch64__) && defined(__LP64__)
#include "core/arch/aarch64/cpu.h"
#define HOST_CPU cpu_aarch64
#else
#error "grapnel runs on x86-64 and AArch64 only"
#endif
