/* For building against other C libraries and for other CPUs. */
#include <stdio.h>

int main(void)
{
    return puts("hello") < 0;
}
