/* Small helpers that every layer uses. */
#pragma once

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_DOWN(value, unit) ((value) / (unit) * (unit))
#define ROUND_UP(value, unit) ROUND_DOWN((value) + (unit)-1, unit)
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define CLEANUP(function) __attribute__((cleanup(function)))

/* The other TLS models go through __tls_get_addr, which may allocate. */
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
