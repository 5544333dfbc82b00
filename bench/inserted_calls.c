/* Nanoseconds for each call of a small function. bench_cc.py builds it in several ways. */
#include "clock.h"

#include <stdio.h>

enum {
    CALLS = 10000000
};

static volatile unsigned long sink;

void hit(int number);

__attribute__((weak, noinline)) void small(void);
void small(void)
{
    sink++;
}

#ifdef FLIGHT_RECORDER
/* XRay's headers are for C++. Its recorder is not started from the environment alone. */
int __xray_log_select_mode(const char *mode);
int __xray_log_init_mode(const char *mode, const char *settings);
int __xray_patch(void);

__attribute__((constructor)) static void start_recorder(void)
{
    const int initialised = 2;
    const int patched = 1;
    if (__xray_log_select_mode("xray-fdr") != 0 ||
        __xray_log_init_mode("xray-fdr", "func_duration_threshold_us=0") != initialised || __xray_patch() != patched)
        __builtin_trap();
}
#endif

int main(void)
{
    double start = now();
    for (long i = 0; i < CALLS; i++) {
#ifdef BY_HAND
        hit(42);
#endif
        small();
    }
    printf("%f\n", (now() - start) / CALLS);
    return 0;
}
