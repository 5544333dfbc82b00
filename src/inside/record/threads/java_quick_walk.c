#include "inside/record/threads/java_quick_walk.h"

#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/image/own_module.h"

#include <pthread.h>
#include <ucontext.h>

enum {
    /* The quick walk needs an event enabled, which a JVM that starts few threads is spared. */
    SLOW_WALKS = 100,
    TRUSTED_STACKS = 512,
    NEEDS_CLASS_LOAD_EVENT = -1,
};

struct call_trace {
    struct java_interface *jni;
    int32_t count; /* or a negative reason */
    struct call_frame {
        int32_t bytecode; /* negative in a native method */
        struct java_method *method;
    } * frames;
};

typedef void call_trace_function(struct call_trace *trace, int32_t capacity, const ucontext_t *context);

static call_trace_function *_Atomic get_call_trace;
static _Atomic uint32_t walks;
/* A method's id is never reused, so these hold for good. */
static _Atomic uint64_t trusted[TRUSTED_STACKS];

void java_quick_walk_start(const struct own_module *jvm)
{
    get_call_trace = (call_trace_function *)own_module_export(jvm, "AsyncGetCallTrace");
}

void java_quick_walk_stop(void)
{
    get_call_trace = NULL;
    walks = 0;
}

/* Only a thread of the JVM's may disable the event. */
static void on_class_load(struct java_interface *jvmti)
{
    if (walks < SLOW_WALKS)
        JAVA_CALL(jvmti, SetEventNotificationMode, false, JVMTI_EVENT_CLASS_LOAD, NULL);
}

static void enable_event(struct java_interface *jvmti)
{
    const grapnel_fn callbacks[] = {[JVMTI_EVENT_CLASS_LOAD - JVMTI_FIRST_EVENT] = (grapnel_fn)on_class_load};
    if (JAVA_CALL(jvmti, SetEventCallbacks, callbacks, sizeof callbacks) == 0)
        JAVA_CALL(jvmti, SetEventNotificationMode, true, JVMTI_EVENT_CLASS_LOAD, NULL);
}

/* Some of its frames are on the heap, and those of its carrier are not its own. */
static bool is_on_virtual_thread(const struct java_reader *reader)
{
    struct java_object *thread = NULL;
    if (java_version(reader->jni) < JNI_VERSION_WITH_VIRTUAL_THREADS)
        return false;
    bool is_virtual =
        JAVA_CALL(reader->jvmti, GetCurrentThread, &thread) != 0 || JAVA_CALL(reader->jni, IsVirtualThread, thread);
    JAVA_CALL(reader->jni, DeleteLocalRef, thread);
    return is_virtual;
}

/* In a native method the JVM starts from the last Java frame, which it knows exactly, and has no use for a context. */
static int32_t walk_quickly(const struct java_reader *reader, struct java_location *locations)
{
    static const ucontext_t no_context;
    call_trace_function *walk = get_call_trace;
    if (!walk || (walks < SLOW_WALKS && ++walks <= SLOW_WALKS) || is_on_virtual_thread(reader))
        return 0;
    struct call_frame frames[JAVA_MOST_LOCATIONS];
    struct call_trace trace = {reader->jni, 0, frames};
    walk(&trace, LENGTH_OF(frames), &no_context);
    if (trace.count == NEEDS_CLASS_LOAD_EVENT)
        enable_event(reader->jvmti);
    for (int32_t i = 0; i < trace.count; i++)
        locations[i] = (struct java_location){frames[i].method, GREATER(frames[i].bytecode, -1)};
    return trace.count;
}

/* With the depth in bytes, so that the inner part of one stack cannot pass for the whole of another. */
static uint64_t fingerprint(const struct java_location *locations, int32_t count)
{
    return count > 0 ? hash_bytes(locations, (size_t)count * sizeof *locations, pthread_self() - (uintptr_t)locations)
                     : 0;
}

int32_t java_locations(const struct java_reader *reader, struct java_location locations[JAVA_MOST_LOCATIONS])
{
    int32_t count = walk_quickly(reader, locations);
    uint64_t seen = fingerprint(locations, count);
    if (seen && trusted[seen % TRUSTED_STACKS] == seen)
        return count;
    if (JAVA_CALL(reader->jvmti, GetStackTrace, NULL, 0, JAVA_MOST_LOCATIONS, locations, &count) != 0)
        return -1;
    if (seen && seen == fingerprint(locations, count))
        trusted[seen % TRUSTED_STACKS] = seen;
    return count;
}
