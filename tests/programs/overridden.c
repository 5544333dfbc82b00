/* A library whose `value` gets overridden. It adds 1. The macros choose how the library comes to call it. */
#ifndef VALUE_IS
#define VALUE_IS __attribute__((noinline))
#endif

int through_library(int number);
VALUE_IS int value(int number);

static volatile int one = 1;

#ifdef DEFINED_ELSEWHERE
#elif defined(AS_IFUNC)
static int chosen(int number)
{
    return number + one;
}

static int (*choose(void))(int)
{
    return chosen;
}

int value(int number) __attribute__((ifunc("choose")));
#elif defined(UNPATCHABLE) && defined(__aarch64__)
__asm__(".text\n.globl value\n.type value, %function\nvalue: .cfi_startproc\n1: tbnz w0, 31, 1b\nadd w0, w0, 1\nret\n"
        ".cfi_endproc\n.size value, . - value");
#elif defined(UNPATCHABLE)
__asm__(".text\n.globl value\n.type value, @function\nvalue: .cfi_startproc\njrcxz 1f\n1: lea 1(%rdi), %eax\nret\n"
        ".cfi_endproc\n.size value, . - value");
#else
int value(int number)
{
    return number + one;
}
#endif

#ifdef BY_ALIAS
extern __typeof__(value) own_value __attribute__((alias("value"), visibility("hidden")));
#define value own_value
#endif

#ifdef WITH_SECOND_NAME
extern __typeof__(value) second_name __attribute__((alias("value")));
#endif

#ifdef BY_TABLE
static int (*const volatile table[])(int) = {value};
#define value table[0]
#endif

int through_library(int number)
{
#ifdef BY_TAIL_CALL
    return value(number);
#else
    /* gcc keeps these in registers that it knows the callee to leave alone. */
    int before = number * one;
    int more = before * 7 + one;
    return value(number) + before + more - number * 8 - 1; /* line: library's call */
#endif
}

#ifdef WITH_CONSTRUCTOR
int at_start;

__attribute__((constructor)) static void start(void)
{
    at_start = through_library(1);
}
#endif
