/* Calls inlined two deep, for naming. It needs no header, so that it compiles for any CPU. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct pool {
    int size;
};
typedef unsigned long length;
enum colour {
    RED
};

volatile int sink;

ALWAYS_INLINE void innermost(int value)
{
    sink = value, sink = -value; /* line: innermost */
}

ALWAYS_INLINE void middle(int value)
{
    for (int i = 0; i < value; i++)
        innermost(sink * value); /* line: middle */
}

void outer(int value);
__attribute__((noinline)) void outer(int value)
{
    middle(value + 1); /* line: outer */
    sink = 0;
}

void with_pointers(struct pool *pool, const char *const *names, length count, ...);
void with_pointers(struct pool *pool, const char *const *names, length count, ...)
{
    middle(pool->size + names[count][0]);
}

int with_callback(int (*compare)(const void *, enum colour), char (*rows)[4]);
int with_callback(int (*compare)(const void *, enum colour), char (*rows)[4])
{
    return compare(rows, RED) + 1;
}

int main(void)
{
    outer(sink);
    return 0;
}
