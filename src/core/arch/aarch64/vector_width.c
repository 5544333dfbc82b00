#include "core/arch/aarch64/vectors.h"
#include "core/arch/relay.h"

#include <sys/auxv.h>

bool a64_has_sve;

void a64_measure_vectors(void)
{
    static bool is_measured;
    if (!is_measured)
        a64_has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
    is_measured = true;
}

/* The relay has kept them whole. */
void relay_keeping_wide_vectors(void (*work)(void *context), void *context)
{
    work(context);
}
