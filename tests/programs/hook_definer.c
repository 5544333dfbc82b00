/* The library whose functions are hooked. */
int answer(int value);
int chosen(int value);
int ask_inside(void);

__attribute__((noinline)) int answer(int value)
{
    volatile int base = 7;
    return base + value;
}

int ask_inside(void)
{
    return answer(0) + 1000;
}

static int nine(int value)
{
    return 9 + value;
}

__attribute__((used)) static int (*choose(void))(int)
{
    return nine;
}

int chosen(int value) __attribute__((ifunc("choose")));
