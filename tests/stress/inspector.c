/* Usage: inspector PROGRAM PID CORE. Reads all three through libgrapnel-inspect, and closes what it opened. */
#include <grapnel/symbols.h>
#include <grapnel/target.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static struct grapnel_error error;

static void print_location(const struct grapnel_location *at)
{
    for (; at; at = at->outer)
        printf("%s %s:%u\n", at->function ? at->function : "?", at->file ? at->file : "?", at->line);
}

static bool take_symbol(const struct grapnel_symbol *symbol, void *address)
{
    printf("%s %s\n", symbol->name, symbol->signature ? symbol->signature : "?");
    *(uint64_t *)address = symbol->address;
    return true;
}

static bool print_thread(const struct grapnel_target_thread *thread, void *unused)
{
    (void)unused;
    printf("%s %s\n", thread->name ? thread->name : "?", thread->system_call ? thread->system_call : "?");
    for (size_t i = 0; i < thread->frame_count; i++)
        print_location(thread->frames[i].location);
    return true;
}

static bool reads_file(const char *path)
{
    struct grapnel_symbols *symbols = NULL;
    const struct grapnel_location *location = NULL;
    uint64_t address = 0;
    bool is_read = !grapnel_symbols_open(path, &symbols, &error) &&
                   !grapnel_symbols_search(symbols, "fib*", GRAPNEL_SEARCH_SIGNATURES, take_symbol, &address, &error) &&
                   !grapnel_symbols_lookup(symbols, address, 0, &location, &error);
    print_location(is_read ? location : NULL);
    grapnel_symbols_close(symbols);
    return is_read;
}

static bool reads_target(int pid, const char *core)
{
    struct grapnel_target_options options = {
        .size = sizeof options, .pid = pid, .core = core, .flags = GRAPNEL_TARGET_NO_LIBC_LINES};
    struct grapnel_target *target = NULL;
    uint64_t address = 0;
    struct grapnel_target_frame frame;
    bool is_read = !grapnel_target_open(&options, &target, &error) &&
                   !grapnel_target_stacks(target, print_thread, NULL, &error) &&
                   !grapnel_target_search(target, "subject!fib*", 0, take_symbol, &address, &error) &&
                   !grapnel_target_address(target, "subject!main", &address, &error) &&
                   !grapnel_target_name(target, address, 0, &frame, &error);
    print_location(is_read ? frame.location : NULL);
    grapnel_target_close(target);
    return is_read;
}

int main(int count, char **arguments)
{
    /* fail_call begins to count here. */
    if (count != 4 || fcntl(0, F_GETFD) < 0)
        abort();
    if (reads_file(arguments[1]) && reads_target((int)strtol(arguments[2], NULL, 10), NULL) &&
        reads_target(0, arguments[3]))
        return fflush(stdout) != 0 || ferror(stdout);
    fprintf(stderr, "grapnel: %s\n", error.message);
    return 1;
}
