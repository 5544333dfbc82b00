/* A program that uses the SDK, and wraps one of its functions for a while. */
#include "acme.h"

#include <stdio.h>

static grapnel_fn original_add;

static int logged_add(int a, int b)
{
    printf("adding %d and %d\n", a, b);
    return ((int (*)(int, int))original_add)(a, b);
}

int main(void)
{
    printf("running on %s\n", acme_soc_name());
    if (acme_api_get("acme_add", &original_add, NULL) != GRAPNEL_OK ||
        acme_api_set("acme_add", (grapnel_fn)logged_add) != GRAPNEL_OK)
        puts("this build has no hooks");
    printf("%d\n", acme_add(2, 3));
    acme_api_set("acme_add", NULL);
    printf("%d\n", acme_add(4, 5));
    acme_reset();
    return 0;
}
