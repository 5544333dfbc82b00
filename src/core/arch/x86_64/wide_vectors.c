#include "core/arch/relay.h"

#include <cpuid.h>
#include <immintrin.h>

enum {
    UPPER_HALVES = 1 << 2 | 1 << 6, /* of ymm0 to ymm15, and of zmm0 to zmm15 */
    HEADER_AT = 512,
    HEADER_SIZE = 64,
    AREA_SIZE = 1664
};

__attribute__((target("xsave"))) void relay_keeping_wide_vectors(void (*work)(void *context), void *context)
{
    unsigned unused = 0;
    unsigned features = 0;
    __cpuid(1, unused, unused, features, unused);
    _Alignas(64) volatile uint8_t area[AREA_SIZE];
    for (size_t i = HEADER_AT; i < HEADER_AT + HEADER_SIZE; i++)
        area[i] = 0;
    if (features & bit_OSXSAVE)
        _xsave64((void *)area, UPPER_HALVES);
    work(context);
    if (features & bit_OSXSAVE)
        _xrstor64((void *)area, UPPER_HALVES);
}
