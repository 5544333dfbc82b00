#include "core/arch/aarch64/vectors.h"
#include "core/arch/relay.h"

#include <sys/auxv.h>

bool a64_has_sve, a64_has_sme;

void a64_measure_vectors(void)
{
    static bool is_measured;
    if (is_measured)
        return;
    const unsigned long sme = 1 << 23;
    a64_has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
    a64_has_sme = getauxval(AT_HWCAP2) & sme;
    is_measured = true;
}

/* The relay has kept them whole. */
void relay_keeping_wide_vectors(void (*work)(void *context), void *context)
{
    work(context);
}
