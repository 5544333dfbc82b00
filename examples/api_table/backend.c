/* libacme-backend.so: the work itself. */
#include "acme.h"

#include <stdio.h>

GRAPNEL_API_BACKEND(acme, ACME_API)

const char *acme_soc_nameImpl(void)
{
    return "acme-1";
}

int acme_addImpl(int a, int b)
{
    return a + b;
}

void acme_resetImpl(void)
{
    puts("reset");
}
