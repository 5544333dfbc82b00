/* Each function makes a call, or a rare instruction, that its source does not spell out. Also C++. */
#include <stdio.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused" /* what is declared makes the call */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct wide {
    long at[5];
};
int target(int number);
void release(int *number);
int renamed(int number) __asm__("target");
static int weak_name(int number) __attribute__((weakref("target")));
static int (*const constant)(int) = target;

static inline __attribute__((always_inline)) int inner(int a, int b)
{
    return a / b;
}
static inline __attribute__((always_inline)) int outer(int a, int b)
{
    return inner(a, b);
}

int inlines(int a)
{
    return outer(a, a + 1);
}
int by_label(void)
{
    return renamed(1);
}
int by_weak_name(void)
{
    return weak_name(2);
}
int by_constant(void)
{
    return constant(3);
}
long by_cast(void)
{
    return ((long (*)(int))target)(4);
}
int by_pointer(int (*pointer)(int))
{
    return pointer(5);
}
void by_cleanup(void)
{
    int held __attribute__((cleanup(release))) = 0;
}
void by_size(void)
{
    typedef int row[target(6)];
}
#ifndef __cplusplus
void by_parameter(int cells[target(7)])
{
}
#endif
void by_builtin(int number)
{
    __builtin_printf("%d", number);
}
void by_header(char *text)
{
    sscanf(text, "%c", text);
    sprintf(text, "%d", 1);
}
void multiplies(_Complex double *pair)
{
    *pair *= *pair;
}
void loads(struct wide *from, struct wide *to)
{
    __atomic_load(from, to, __ATOMIC_SEQ_CST);
}
void adds(int *number)
{
    __sync_fetch_and_add(number, 1);
}
long subtracts(long *first, long *last)
{
    return last - first;
}
double reduces(double real)
{
    return __builtin_fmod(real, 3);
}

#ifdef __cplusplus
namespace shop
{
struct Guard {
    Guard();
    ~Guard();
    virtual int chosen();
    int method(int number = target(8));
};
struct Plain {
    int first = target(9);
};
extern thread_local Guard own;
int Guard::method(int number)
{
    return chosen();
}
void constructs()
{
    Guard guard;
}
void initialises()
{
    Plain plain[2] = {};
}
int defaults(Guard &guard)
{
    return guard.method();
}
int calls_method(Guard &guard)
{
    return guard.method(1);
}
void deletes(int *number)
{
    delete number;
}
Guard *reaches()
{
    return &own;
}
int guards()
{
    static int once = inlines(1);
    return once;
}
void throws()
{
    throw 1;
}
} // namespace shop
#endif
