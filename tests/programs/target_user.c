/* Usage: target_user PID. Goes through <grapnel/target.h> on `stacks threads in_pause`, and prints what it finds. */
#include <grapnel/target.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

static struct grapnel_error error;
static uint64_t innermost;
static int paused;

static void check(enum grapnel_status status)
{
    if (status != GRAPNEL_OK) {
        puts(error.message);
        exit(1);
    }
}

static bool print_thread(const struct grapnel_target_thread *thread, void *unused)
{
    (void)unused;
    if (strcmp(thread->name, "in_pause") != 0)
        return true;
    paused = thread->tid;
    innermost = thread->frames[0].address;
    printf("%s %s:", thread->state, thread->stopped_because ? "incomplete" : "complete");
    for (size_t i = 0; i < thread->frame_count; i++)
        for (const struct grapnel_location *at = thread->frames[i].location; at; at = at->outer)
            if (strstr(thread->frames[i].module, "/stacks"))
                printf(" %s", at->function);
    puts("");
    return false;
}

static bool print_module(const struct grapnel_target_module *module, void *target)
{
    char magic[4];
    check(grapnel_target_read(target, module->start, magic, sizeof magic, &error));
    if (strcmp(module->short_name, "stacks") == 0)
        printf("stacks at %" PRIx64 " %.3s\n", module->start, magic + 1);
    return true;
}

static bool print_symbol(const struct grapnel_symbol *symbol, void *unused)
{
    (void)unused;
    puts(symbol->name);
    return true;
}

int main(int count, char **arguments)
{
    struct grapnel_target *target = NULL;
    struct grapnel_target_options options = {.size = sizeof options,
                                             .pid = (int)strtol(arguments[count - 1], NULL, 10)};
    check(grapnel_target_open(&options, &target, &error));
    check(grapnel_target_run(target, eventfd(1, 0), &error));
    check(grapnel_target_stacks(target, print_thread, NULL, &error));
    check(grapnel_target_modules(target, print_module, target, &error));
    check(grapnel_target_search(target, "stacks!job_n*", 0, print_symbol, NULL, &error));

    uint64_t address = 0;
    int arrived = 0;
    struct grapnel_target_frame frame;
    check(grapnel_target_address(target, "stacks!arrived", &address, &error));
    check(grapnel_target_read(target, address, &arrived, sizeof arrived, &error));
    check(grapnel_target_name(target, address, 0, &frame, &error));
    printf("%s is %d\n", frame.location->function, arrived);
    check(grapnel_target_register(target, paused, "pc", &address, &error));
    printf("the pc is %s\n", address - innermost + 4 <= 8 ? "in the innermost frame" : "elsewhere");
    printf("%s\n", grapnel_target_read(target, 0, &arrived, 1, NULL) == GRAPNEL_NOT_FOUND ? "0 is unmapped" : "");
    int status = grapnel_target_warning(target, 0) != NULL;
    grapnel_target_close(target);
    return status;
}
