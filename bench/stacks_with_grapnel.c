/* Usage: stacks_with_grapnel -p PID | --core FILE. Prints every frame of every thread through the C API. */
#include <grapnel/target.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool print_thread(const struct grapnel_target_thread *thread, void *unused)
{
    (void)unused;
    printf("TID %d:\n", thread->tid);
    for (const struct grapnel_target_frame *frame = thread->frames; frame < thread->frames + thread->frame_count;
         frame++)
        for (const struct grapnel_location *at = frame->location; at; at = at->outer)
            printf("%#" PRIx64 " %s %s:%u\n", frame->address, at->function ? at->function : "",
                   at->file ? at->file : "", at->line);
    return true;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    struct grapnel_target_options options = {.size = sizeof options, .flags = GRAPNEL_TARGET_NO_LIBC_LINES};
    if (strcmp(arguments[1], "-p") == 0)
        options.pid = (int)strtol(arguments[2], NULL, 10);
    else
        options.core = arguments[2];
    struct grapnel_target *target = NULL;
    struct grapnel_error error;
    bool has_failed =
        grapnel_target_open(&options, &target, &error) || grapnel_target_stacks(target, print_thread, NULL, &error);
    if (has_failed)
        fprintf(stderr, "%s\n", error.message);
    grapnel_target_close(target);
    return has_failed;
}
