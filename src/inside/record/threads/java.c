#include "inside/record/threads/java.h"

#include "core/base/macros.h"
#include "core/base/text.h"
#include "core/image/own_module.h"
#include "inside/record/libc_hook.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/java_quick_walk.h"
#include "inside/record/threads/java_reader.h"
#include "inside/record/threads/thread_local.h"

static struct own_module jvm;
static _Atomic bool is_hooked;
static struct grapnel_hook_group *_Atomic groups[2];

struct start_call {
    struct managed_origin origin;
    uint32_t generation; /* of the recording that holds its stack */
};

/* Set while this thread is in Thread.start. */
static THREAD_LOCAL const struct start_call *starting;

static void (*next_start)(struct java_interface *jni, struct java_object *thread);
static void (*next_set_name)(struct java_interface *jni, struct java_object *thread, struct java_object *name);

static bool describe(struct start_call *call, struct java_interface *jni, struct java_object *thread)
{
    struct java_reader reader;
    if (!java_reader_open(&reader, jni) || !recorder_enter())
        return false;
    struct process_row *row = recorder_row();
    call->generation = recorder.generation;
    call->origin.stack = row ? java_read_stack(&reader, row) : 0;
    recorder_leave();
    java_read_name(&reader, thread, call->origin.name);
    return true;
}

static NOINLINE bool start_described(struct java_interface *jni, struct java_object *thread)
{
    struct start_call call;
    if (!describe(&call, jni, thread))
        return false;
    starting = &call;
    next_start(jni, thread);
    starting = NULL;
    return true;
}

/* Ends in a tail call, so that a stack that is not cut holds no frame of ours. */
static void on_start(struct java_interface *jni, struct java_object *thread)
{
    if (!start_described(jni, thread))
        next_start(jni, thread);
}

static void note_own_name(const char *name)
{
    if (!*name || !recorder_enter())
        return;
    struct tracked_thread *thread = thread_local_record(pthread_self());
    if (thread && thread->only_runtime_renames)
        tracked_thread_set_whole_name(thread, name);
    recorder_leave();
}

/* The JVM passes on only a thread's renaming of itself, and so do we. */
static void on_set_name(struct java_interface *jni, struct java_object *thread, struct java_object *name)
{
    struct java_reader reader;
    char own_name[WHOLE_NAME_SIZE];
    if (java_reader_open(&reader, jni)) {
        java_read_name(&reader, NULL, own_name);
        note_own_name(own_name);
    }
    next_set_name(jni, thread, name);
}

bool java_is_in(const struct own_module *module)
{
    return own_module_export(module, "JVM_StartThread") != NULL;
}

void java_hook(const struct own_module *module, bool has_run_java)
{
    if (atomic_exchange(&is_hooked, true))
        return;
    jvm = *module;
    java_quick_walk_start(module);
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
    java_quick_walk_stop();
    is_hooked = false;
}

bool java_is_starting(uintptr_t routine)
{
    /* An allocator may start a thread of its own meanwhile. */
    return starting && starting->generation == recorder.generation && own_module_holds(&jvm, routine);
}

bool java_origin(const uintptr_t *addresses, size_t *count, struct managed_origin *origin)
{
    if (!java_is_starting(addresses[0]))
        return false;
    origin->stack = starting->origin.stack;
    origin->only_runtime_renames = true;
    text_copy(origin->name, sizeof origin->name, starting->origin.name);
    size_t kept = 1;
    while (kept < *count && !own_module_holds(&jvm, addresses[kept]))
        kept++;
    while (kept < *count && own_module_holds(&jvm, addresses[kept]))
        kept++;
    *count = kept;
    return true;
}
