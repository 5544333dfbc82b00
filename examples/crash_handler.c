/* A crash handler that prints the stack of the faulting instruction, even after a stack overflow or a call through a
 * null pointer. Pass a line's file and offset to `grapnel sym -e FILE OFFSET` for its function and source line.
 *
 *     cc -g crash_handler.c $(pkg-config --cflags --libs grapnel) && ./a.out [overflow] */
#include <grapnel/unwind.h>

#include <execinfo.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void say(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(1);
}

static void on_crash(int signal, siginfo_t *info, void *context)
{
    (void)info;
    void *addresses[16];
    enum grapnel_walk_end end;
    size_t count = grapnel_backtrace_from(addresses, sizeof addresses / sizeof *addresses, context, &end);
    backtrace_symbols_fd(addresses, (int)count, STDERR_FILENO);
    say(grapnel_walk_end_text(end));
    say("\n");
    raise(signal);
}

static int (*volatile next_step)(int depth);

static int descend(int depth)
{
    volatile int here = depth;
    return next_step(depth + 1) + here;
}

int main(int count, char **arguments)
{
    static char spare_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = (int)(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND)};
    sigaction(SIGSEGV, &action, NULL);

    if (count > 1 && strcmp(arguments[1], "overflow") == 0)
        next_step = descend;
    return descend(0);
}
