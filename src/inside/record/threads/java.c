#include "inside/record/threads/java.h"

#include "core/base/macros.h"
#include "core/base/text.h"
#include "inside/record/libc_hook.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/exports.h"
#include "inside/record/threads/java_reader.h"
#include "inside/record/threads/thread_local.h"

static struct own_module jvm;
static _Atomic bool is_hooked;
static struct grapnel_hook_group *_Atomic groups[2];

/* Set while this thread is in Thread.start. */
static THREAD_LOCAL const struct managed_origin *starting;

static void (*next_start)(struct java_interface *jni, struct java_object *thread);
static void (*next_set_name)(struct java_interface *jni, struct java_object *thread, struct java_object *name);

static NOINLINE void start_with_origin(const struct java_reader *reader, struct process_row *row,
                                       struct java_object *thread)
{
    struct managed_origin origin;
    origin.stack = java_read_stack(reader, row);
    origin.only_runtime_renames = true;
    java_read_name(reader, thread, origin.name);
    starting = &origin;
    next_start(reader->jni, thread);
    starting = NULL;
}

static NOINLINE bool try_start_with_origin(struct java_interface *jni, struct java_object *thread)
{
    struct java_reader reader;
    struct process_row *row = recorder_row();
    if (!row || !java_reader_open(&reader, jni))
        return false;
    start_with_origin(&reader, row, thread);
    return true;
}

/* Ends in a tail call, so that a stack that is not cut holds no frame of ours. */
static void on_start(struct java_interface *jni, struct java_object *thread)
{
    if (!try_start_with_origin(jni, thread))
        next_start(jni, thread);
}

/* The JVM passes on only a thread's renaming of itself, and so do we. */
static void on_set_name(struct java_interface *jni, struct java_object *thread, struct java_object *name)
{
    struct tracked_thread *tracked = thread_local_record(pthread_self());
    struct java_reader reader;
    if (tracked && tracked->only_runtime_renames && java_reader_open(&reader, jni)) {
        char whole[WHOLE_NAME_SIZE];
        java_read_name(&reader, NULL, whole);
        tracked_thread_set_whole_name(tracked, whole);
    }
    next_set_name(jni, thread, name);
}

bool java_is_in(const struct own_module *module)
{
    return module_export(module, "JVM_StartThread") != NULL;
}

void java_hook(const struct own_module *module, bool has_run_java)
{
    if (atomic_exchange(&is_hooked, true))
        return;
    jvm = *module;
    struct grapnel_hook hooks[LENGTH_OF(groups)] = {
        RECORDING_HOOK("JVM_StartThread", on_start, &next_start),
        RECORDING_HOOK("JVM_SetNativeThreadName", on_set_name, &next_set_name),
    };
    for (size_t i = 0; i < LENGTH_OF(hooks); i++) {
        struct grapnel_hook_group *group = NULL;
        /* An import hook needs no patch, but is of use only until the JVM has bound its native methods. */
        if (grapnel_hook_install(&hooks[i], 1, &group, NULL) != GRAPNEL_OK && !has_run_java) {
            hooks[i].flags = 0;
            grapnel_hook_install(&hooks[i], 1, &group, NULL);
        }
        groups[i] = group;
    }
}

void java_unhook(void)
{
    for (size_t i = 0; i < LENGTH_OF(groups); i++) {
        struct grapnel_hook_group *group = atomic_exchange(&groups[i], NULL);
        if (group)
            grapnel_hook_remove(group, NULL);
    }
    is_hooked = false;
}

bool java_is_starting(uintptr_t routine)
{
    /* An allocator may start a thread of its own meanwhile. */
    return starting && module_holds(&jvm, routine);
}

bool java_origin(const uintptr_t *addresses, size_t *count, struct managed_origin *origin)
{
    if (!java_is_starting(addresses[0]))
        return false;
    origin->stack = starting->stack;
    origin->only_runtime_renames = starting->only_runtime_renames;
    text_copy(origin->name, sizeof origin->name, starting->name);
    size_t kept = 1;
    while (kept < *count && !module_holds(&jvm, addresses[kept]))
        kept++;
    while (kept < *count && module_holds(&jvm, addresses[kept]))
        kept++;
    *count = kept;
    return true;
}
