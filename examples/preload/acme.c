/* libacme.so, which is linked with -Bsymbolic. */
#include "acme.h"

#include <stdio.h>

const char *acme_name(void)
{
    return "acme-1";
}

void acme_describe(void)
{
    printf("the library sees %s\n", acme_name());
}
