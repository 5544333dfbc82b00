/* Keeps values in every kind of register and frame, and prints what it computes. */
#include <alloca.h>
#include <fenv.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* Neither inlined nor specialised. */
#define APART static __attribute__((noinline, used))

static volatile int seed = 37;
static _Thread_local int own = 3;
static jmp_buf back;

APART long product(long a, long b)
{
    return a * b;
}

/* On x86-64 this lies in the red zone. */
APART int leaf_with_array(int n)
{
    volatile int cells[24];
    for (int i = 0; i < 24; i++)
        cells[i] = i * n;
    return cells[n % 24] + cells[23];
}

APART unsigned long carries(unsigned __int128 a, unsigned __int128 b)
{
    for (int i = 0; i < 5; i++)
        a = a < b ? a * 3 + b : a - b;
    return (unsigned long)(a >> 64) ^ (unsigned long)a;
}

APART int vectors(int n, const int *restrict in, int *restrict out)
{
    int sum = 0;
    for (int i = 0; i < n; i++) {
        if (in[i] & 1)
            out[i] = in[i] * in[i] + i;
        sum += in[i] * 7;
    }
    return sum;
}

APART long double reals(float a, double b, long double c)
{
    for (int i = 1; i < 4; i++)
        c = c * a + b / i - (c > b ? c / 3 : a);
    return c;
}

APART int is_exact(double a)
{
    feclearexcept(FE_ALL_EXCEPT);
    volatile double twice = a + a;
    return twice > 0 && !fetestexcept(FE_INEXACT);
}

APART size_t fill(char *bytes, size_t size)
{
    memset(bytes, 'x', size - 1);
    bytes[size - 1] = '\0';
    return strlen(bytes);
}

APART size_t huge_frame(void)
{
    char bytes[70000];
    return fill(bytes, sizeof bytes) + 1;
}

APART size_t aligned_frame(void)
{
    _Alignas(128) char bytes[200];
    return fill(bytes, sizeof bytes) + (size_t)bytes % 128;
}

APART size_t dynamic_frame(size_t size)
{
    return fill(alloca(size), size) + size;
}

/* Sets a frame up on one path only. */
APART long sometimes_framed(long n)
{
    if (n < 2)
        return n;
    return sometimes_framed(n - 1) * 3 + sometimes_framed(n - 2);
}

APART double variadic(int count, ...)
{
    va_list list;
    va_start(list, count);
    double sum = 0;
    while (count--)
        sum += va_arg(list, double) * va_arg(list, int);
    va_end(list);
    return sum;
}

APART long table(int key)
{
    switch (key % 6) {
    case 0:
        return product(key, 3);
    case 1:
        return leaf_with_array(key) + 1;
    case 2:
        return own++;
    case 3:
        return key * 11;
    case 4:
        return sometimes_framed(4) - 1;
    default:
        return -seed;
    }
}

APART long atomics(long n)
{
    static atomic_long shared;
    long expected = n;
    atomic_fetch_add(&shared, n);
    long swaps = atomic_compare_exchange_strong(&shared, &expected, 5);
    swaps += atomic_compare_exchange_strong(&shared, &expected, 6);
    return shared * 10 + swaps;
}

APART void leave(void)
{
    longjmp(back, 1);
}

int main(void)
{
    int in[150];
    int out[150] = {0};
    for (int i = 0; i < 150; i++)
        in[i] = i * seed + 1;
    printf("%ld %d %lu\n", product(seed, 9), leaf_with_array(seed),
           carries((unsigned)seed, (unsigned __int128)seed << 90));
    int sum = vectors(seed + 113, in, out);
    for (int i = 0; i < 150; i++)
        sum = sum % 100003 * 3 + out[i];
    printf("%d %.12Lf %d\n", sum, reals(1.5F, seed, 2), is_exact(seed));
    printf("%zu %zu %zu\n", huge_frame(), aligned_frame(), dynamic_frame((size_t)seed));
    printf("%f %ld\n", variadic(2, 1.5, 2, 2.5, seed), atomics(seed));
    for (int i = 0; i < 6; i++)
        printf("%ld\n", table(seed + i));
    if (!setjmp(back))
        leave();
    return 0;
}
