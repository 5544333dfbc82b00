/* Prints the depth and the end of walks from unusual places.
 *
 *     walk_ends LIBRARY...   from a callback of each build of unwind_plugin.c, which is then unloaded
 *     walk_ends              from code with no rules, where a false frame pointer leads to 0 and then to rubbish */
#include <grapnel/unwind.h>

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

static void walk(void)
{
    void *addresses[32];
    enum grapnel_walk_end end;
    size_t count = grapnel_backtrace_from(addresses, 32, NULL, &end);
    printf("%zu %s\n", count, grapnel_walk_end_text(end));
}

/* It has no way out to follow, as after a call to abort. */
void call_without_rules(void (*callback)(void), uintptr_t *frame_pointer);
#ifdef __x86_64__
__asm__(".pushsection .text\n"
        "call_without_rules: push %rbp; mov %rsi, %rbp; call *%rdi; lea 1f(%rip), %rax; jmp *%rax\n"
        "1: pop %rbp; ret\n"
        ".popsection");
#else
__asm__(".pushsection .text\n"
        "call_without_rules: stp x29, x30, [sp, -16]!; mov x29, x1; blr x0; adr x1, 1f; br x1\n"
        "1: ldp x29, x30, [sp], 16; ret\n"
        ".popsection");
#endif

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        void *library = dlopen(arguments[i], RTLD_NOW);
        ((void (*)(void (*)(void)))dlsym(library, "call_back"))(walk);
        dlclose(library);
    }
    if (count == 1) {
        call_without_rules(walk, (uintptr_t[]){0, 0});
        call_without_rules(walk, (uintptr_t[]){0, 0x414141414141});
    }
    return 0;
}
