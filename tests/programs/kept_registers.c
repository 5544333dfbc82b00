/* Entry hooks on functions whose callers gcc compiled to rely on how little they do. The replacements do all the harm
 * that the ABI allows. Exits 0 if every caller still gets its sums right. */
#include <grapnel/hook.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#define LEAF __attribute__((noinline, visibility("hidden")))
#else
#define LEAF __attribute__((noinline, noclone, visibility("hidden")))
#endif

struct pair {
    long low, high;
};

struct large {
    long items[200];
};

static volatile long ticks;

LEAF long integer(long value);
LEAF double real(double value);
LEAF struct pair pair(long value);
LEAF long by_value(struct large large, int index);
LEAF long outer(long value);

long integer(long value)
{
    return value + ticks;
}

double real(double value)
{
    return value * 1.5 + (double)ticks;
}

struct pair pair(long value)
{
    return (struct pair){value + ticks, value};
}

long by_value(struct large large, int index)
{
    return large.items[index] + ticks;
}

long outer(long value)
{
    return integer(value) + 1;
}

static void do_harm(void)
{
    _Alignas(16) volatile char aligned[16];
    uintptr_t address = (uintptr_t)aligned;
    __asm__ volatile("" : "+r"(address));
    if (address % 16)
        abort();
#ifdef __x86_64__
    __asm__ volatile(".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n mov $-1, %%\\name\n.endr\n"
                     ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                     "pcmpeqd %%xmm\\number, %%xmm\\number\n.endr"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3",
                       "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
                       "xmm15");
#else
    __asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n mov x\\n, -1\n.endr\n"
                     ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 30, 31\n movi v\\n\\().16b, 0xff\n.endr"
                     :
                     :
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
                       "x15", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18", "v19", "v30", "v31");
#endif
}

static __typeof__(integer) *next_integer, *next_outer;
static __typeof__(real) *next_real;
static __typeof__(pair) *next_pair;
static __typeof__(by_value) *next_by_value;

static long my_integer(long value)
{
    do_harm();
    return next_integer(value) + 1000;
}

static long my_outer(long value)
{
    do_harm();
    return next_outer(value) + 2000;
}

static double my_real(double value)
{
    do_harm();
    return next_real(value) + 10;
}

static struct pair my_pair(long value)
{
    do_harm();
    return (struct pair){next_pair(value).low, 7};
}

static long my_by_value(struct large large, int index)
{
    do_harm();
    return next_by_value(large, index) + 1;
}

LEAF double use_all(long a, long b, long c, long d, long e, double x, double y);
double use_all(long a, long b, long c, long d, long e, double x, double y)
{
    long sum = integer(a);
    sum += outer(b) * c;
    sum += (b ^ c) + d * e;
    double scaled = real(x) + y;
    struct pair both = pair(e);
    return (double)(sum + both.low * both.high + d) + scaled * x;
}

int main(int count, char **arguments)
{
    (void)arguments;
#define AT(name) GRAPNEL_HOOK(NULL, my_##name, &next_##name, .flags = GRAPNEL_HOOK_ENTRY, .address = (grapnel_fn)(name))
    const struct grapnel_hook hooks[] = {AT(integer), AT(outer), AT(real), AT(pair), AT(by_value)};
    struct grapnel_error error;
    if (grapnel_hook_install(hooks, sizeof hooks / sizeof *hooks, NULL, &error) != GRAPNEL_OK)
        return puts(error.message);
    struct large large = {.items[199] = 41};
    for (int round = 0; round < 2; round++) {
        double expected = 1001 + 3003 * 3 + 1 + 4 * 5 + 5 * 7 + 4 + (2 * 1.5 + 10 + 4) * 2;
        if (use_all(count, count * 2L, count * 3L, count * 4L, count * 5L, count * 2.0, count * 4.0) != expected ||
            by_value(large, 198 + count) != 42)
            return 1;
    }
    return 0;
}
