#include "acme.h"

#include <stdio.h>

int main(void)
{
    printf("the program sees %s\n", acme_name());
    acme_describe();
    return 0;
}
