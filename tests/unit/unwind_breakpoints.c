/* AArch64 cannot single-step itself. So this stops at each instruction in turn of a library that has no CFI, its PLT,
 * _init, _fini and crt helpers included, and checks that the stack leads to whoever entered the library. */
#include <grapnel/unwind.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEPTH = 32,
    MAX_INSIDE = 2, /* frames: a crt helper, and the PLT or another helper that it calls */
    RIGHT = 10,
    WRONG
};

static struct dl_find_object library;
static void *entered_from[DEPTH];
static size_t entered_count;
static uint32_t displaced;

static int is_in_library(const void *address)
{
    return address >= library.dlfo_map_start && address < library.dlfo_map_end;
}

/* `entered_from` begins in enter(), before the call. */
static void on_breakpoint(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    *(uint32_t *)info->si_addr = displaced;
    void *stack[DEPTH];
    enum grapnel_walk_end end;
    size_t count = grapnel_backtrace_from(stack, DEPTH, context, &end);
    size_t inside = 0;
    while (inside < count && is_in_library(stack[inside]))
        inside++;
    int is_right = end == GRAPNEL_WALK_COMPLETE && stack[0] == info->si_addr && inside <= MAX_INSIDE &&
                   count == inside + entered_count &&
                   memcmp(stack + inside + 1, entered_from + 1, (entered_count - 1) * sizeof *stack) == 0;
    _exit(is_right ? RIGHT : WRONG);
}

static void do_nothing(void)
{
}

static __attribute__((noinline)) void enter(uintptr_t function)
{
    entered_count = (size_t)backtrace(entered_from, DEPTH);
    ((void (*)(void (*)(void)))function)(do_nothing);
    __asm__ volatile("");
}

static void run_everything(uintptr_t call_back)
{
    const struct link_map *map = library.dlfo_link_map;
    enter(call_back);
    for (const ElfW(Dyn) *tag = map->l_ld; tag->d_tag != DT_NULL; tag++) {
        if (tag->d_tag == DT_INIT || tag->d_tag == DT_FINI)
            enter(map->l_addr + tag->d_un.d_ptr);
        if (tag->d_tag == DT_INIT_ARRAY || tag->d_tag == DT_FINI_ARRAY)
            enter(*(uintptr_t *)(map->l_addr + tag->d_un.d_ptr));
    }
}

static int outcome_of_stop_at(uint32_t *instruction, uintptr_t call_back)
{
    int status = 0;
    if (fork() == 0) {
        uintptr_t page = (uintptr_t)getpagesize();
        mprotect((void *)((uintptr_t)instruction / page * page), page, PROT_READ | PROT_WRITE | PROT_EXEC);
        displaced = *instruction;
        *instruction = 0xd4200000; /* brk */
        __builtin___clear_cache((char *)instruction, (char *)(instruction + 1));
        run_everything(call_back);
        _exit(0);
    }
    wait(&status);
    return WIFEXITED(status) ? WEXITSTATUS(status) : WRONG;
}

int main(int count, char **arguments)
{
    void *call_back = count == 2 ? dlsym(dlopen(arguments[1], RTLD_LAZY), "call_back") : NULL;
    if (!call_back || _dl_find_object(call_back, &library) != 0)
        return 2;
    backtrace(entered_from, 1);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO}, NULL);
    uintptr_t bias = library.dlfo_link_map->l_addr;
    uintptr_t init = 0;
    uintptr_t fini = 0;
    for (const ElfW(Dyn) *tag = library.dlfo_link_map->l_ld; tag->d_tag != DT_NULL; tag++) {
        init = tag->d_tag == DT_INIT ? tag->d_un.d_ptr : init;
        fini = tag->d_tag == DT_FINI ? tag->d_un.d_ptr : fini;
    }
    const uintptr_t size_of_fini = 20;
    int right = 0;
    int wrong = 0;
    for (uintptr_t offset = init; offset < fini + size_of_fini; offset += sizeof(uint32_t)) {
        int outcome = outcome_of_stop_at((uint32_t *)(bias + offset), (uintptr_t)call_back);
        right += outcome == RIGHT;
        if (outcome == WRONG)
            wrong += printf("wrong at %#lx\n", offset) > 0;
    }
    printf("right at %d instructions, wrong at %d\n", right, wrong);
    return right < 40 || wrong;
}
