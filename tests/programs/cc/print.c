/* Callees that print what they are given, a line each. */
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* only rules call them */

void __inserted_func(int number) /* NOLINT(bugprone-reserved-identifier) */
{
    printf("inserted %d\n", number);
}

void text(const char *first, const char *second)
{
    printf("%s %s\n", first, second);
}

void number(const char *label, int value)
{
    printf("%s %d\n", label, value);
}

void real(const char *label, double value)
{
    printf("%s %g\n", label, value);
}

void small(const char *label, signed char value)
{
    printf("%s %d\n", label, value);
}

void pointee(const int *address)
{
    printf("holds %d\n", *address);
}

void six(int a, const char *b, int c, int d, const char *e, int f)
{
    printf("%d %s %d %d %s %d\n", a, b, c, d, e, f);
}
