/* Prints the frames of each address on stdin through libbacktrace. */
#include "print_frames.h"

#include <backtrace.h>

static int on_frame(void *context, uintptr_t address, const char *file, int line, const char *function)
{
    (void)context, (void)address;
    print_frame(function, file, (unsigned)line);
    return 0;
}

static void on_error(void *context, const char *message, int number)
{
    (void)context, (void)number;
    fprintf(stderr, "libbacktrace: %s\n", message);
    exit(1);
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 1;
    struct backtrace_state *state = backtrace_create_state(arguments[1], 0, on_error, NULL);
    for (uint64_t address; read_address(&address);)
        backtrace_pcinfo(state, address, on_frame, on_error, NULL);
    return 0;
}
