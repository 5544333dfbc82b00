/* A preload that puts a pass-through entry hook on each function named in the file HOOK_LIST, a line each. At exit it
 * appends "HOOKED REFUSED CALLS" to the file HOOK_RESULTS. */
#include <grapnel/hook.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CAPACITY = 8192,
    PASS_SIZE = 32
};

__attribute__((used)) static grapnel_fn nexts[CAPACITY];
__attribute__((used)) static volatile long calls;
static int hooked, refused;

/* In assembly, as the functions are of every type. */
#ifdef __x86_64__
#define PASS "incq calls(%rip); jmp *nexts + 8 * index(%rip);"
#else
#define PASS                                                                                                           \
    "adrp x16, calls; ldr x17, [x16, :lo12:calls]; add x17, x17, 1; str x17, [x16, :lo12:calls];"                      \
    "adrp x16, nexts + 8 * index; ldr x16, [x16, :lo12:nexts + 8 * index]; br x16;"
#endif
__asm__(".text; .p2align 5\n"
        "passes:\n"
        ".set index, 0\n"
        ".rept 8192\n" PASS ".p2align 5\n"
        ".set index, index + 1\n"
        ".endr\n");
extern __attribute__((visibility("hidden"))) const char passes[];

__attribute__((constructor)) static void start(void)
{
    const char *path = getenv("HOOK_LIST");
    FILE *list = path ? fopen(path, "re") : NULL;
    if (!list)
        abort();
    for (char name[256]; hooked < CAPACITY && fscanf(list, "%255s", name) == 1;) {
        struct grapnel_hook hook = {
            .size = sizeof hook,
            .symbol = name,
            .replacement = (grapnel_fn)(passes + hooked * PASS_SIZE),
            .next = &nexts[hooked],
            .flags = GRAPNEL_HOOK_ENTRY,
        };
        ++*(grapnel_hook_install(&hook, 1, NULL, NULL) == GRAPNEL_OK ? &hooked : &refused);
    }
    fclose(list);
    calls = 0;
}

__attribute__((destructor)) static void finish(void)
{
    const char *path = getenv("HOOK_RESULTS");
    FILE *results = path ? fopen(path, "ae") : NULL;
    if (!results)
        abort();
    fprintf(results, "%d %d %ld\n", hooked, refused, calls);
    fclose(results);
}
