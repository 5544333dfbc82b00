#include "inside/record/threads/bare_clone.h"

#include "core/arch/host.h"
#include "core/image/dynamic.h"
#include "core/image/own_module.h"
#include "inside/record/libc_hook.h"
#include "inside/record/recorder.h"

#include <sched.h>
#include <stdarg.h>

DECLARE_NEXT(clone);

static void note_gap(void)
{
    if (!recorder_enter())
        return;
    const struct process_row *row = recorder_row();
    /* The others matter while it lives too. */
    if (!row || !row->gap)
        recorder_note_gap(GAP_BARE_CLONE);
    recorder_leave();
}

/* Without cgo, Go makes the system call itself. */
static void examine_program(void)
{
    struct listed_module program;
    struct dynamic dynamic;
    const struct link_map *map = own_modules_first();
    if (!map || !own_module_listed(map, &program) || !image_is_go(&program.image) ||
        !dynamic_open(&program.image, &dynamic))
        return;
    for (struct dynamic_import import; dynamic_next_import(&dynamic, &HOST_CPU, &import);)
        if (strcmp(dynamic_import_name(&dynamic, &import), "pthread_create") == 0)
            return;
    note_gap();
}

/* pthread_create comes here too where there is no clone3, with a routine of libc's. */
static int on_clone(int (*routine)(void *), void *stack, int flags, void *argument, ...)
{
    va_list list;
    va_start(list, argument);
    pid_t *parent_tid = va_arg(list, pid_t *);
    void *storage = va_arg(list, void *);
    pid_t *child_tid = va_arg(list, pid_t *);
    va_end(list);
    struct own_module module;
    if (flags & CLONE_THREAD &&
        !(own_module_find((uintptr_t)routine, &module) && own_module_export(&module, "gnu_get_libc_version")))
        note_gap();
    return next_clone(routine, stack, flags, argument, parent_tid, storage, child_tid);
}

void bare_clone_watch(struct grapnel_hook_group **group)
{
    const struct grapnel_hook hook = LIBC_HOOK(clone);
    grapnel_hook_install(&hook, 1, group, NULL);
    examine_program();
}
