/* Calls whose number and arguments can be read off the source. */
#include <string.h>

volatile int cell = 5;
char copy[16];
struct pair {
    long first, second;
} pair = {1, 2}, other;

static int run_test(int value)
{
    return value + 1; /* line: run_test */
}

static inline __attribute__((always_inline)) int test_inlined(int value)
{
    return 2 * value;
}

__attribute__((const)) static double halve(double value, signed char offset)
{
    return value / 2 + offset + 3;
}

static int sign(int value)
{
    if (value < 0)
        return -1;
    return 1;
}

static int hand_over(int value)
{
    __attribute__((musttail)) return sign(value);
}

static void set_cell(void)
{
    cell = 7; /* line: store */
    cell = 9;
}

static long after_pair(struct pair both, int last)
{
    return both.first + last;
}

int main(void)
{
    int sum = 0;
    for (int i = 0; i < 3; i++)
        sum += run_test(i); /* line: loop */
    sum += test_inlined(10);
    int (*volatile indirect)(int) = hand_over;
    sum += indirect(-4);
    (void)halve(5, -3);
    set_cell();
    memcpy(copy, "0123456789", 8);
    other = pair;
    return sum + after_pair(pair, 1) != 27;
}
