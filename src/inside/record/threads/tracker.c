#include "inside/record/threads/tracker.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/dynamic.h"
#include "core/image/own_module.h"
#include "inside/hook/lock.h"
#include "inside/record/libc_hook.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/bare_clone.h"
#include "inside/record/threads/creation.h"
#include "inside/record/threads/managed.h"
#include "inside/record/threads/sites.h"
#include "inside/record/threads/thread_local.h"
#include "inside/record/threads/unloading.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>

enum {
    MAX_LIBC_HOOKS = 16
};

static struct grapnel_hook_group *libc_hooks[MAX_LIBC_HOOKS], *wrapper_hook, *clone_hook;

/* A thread's record, across a call that may block for longer than the recording lasts. */
struct sighting {
    struct tracked_thread *thread;
    uint32_t generation;
};

static struct sighting look_up(pthread_t handle)
{
    if (!recorder_enter())
        return (struct sighting){0};
    struct sighting sighting = {thread_local_record(handle), recorder.generation};
    recorder_leave();
    return sighting;
}

static int released_if_done(int result, struct sighting sighting, enum thread_flag how)
{
    if (result != 0 || !sighting.thread || !recorder_enter())
        return result;
    if (sighting.generation == recorder.generation)
        tracked_thread_released(sighting.thread, how);
    recorder_leave();
    return result;
}

/* The record is looked up first: once libc has released the thread, its handle may be another's.
 * thrd_join and thrd_detach go through these too. */
#define DEFINE_RELEASE(name, how, parameters, arguments)                                                               \
    DECLARE_NEXT(name);                                                                                                \
    static int on_##name parameters                                                                                    \
    {                                                                                                                  \
        struct sighting sighting = look_up(handle);                                                                    \
        return released_if_done(next_##name arguments, sighting, how);                                                 \
    }

DEFINE_RELEASE(pthread_detach, THREAD_DETACHED, (pthread_t handle), (handle))
DEFINE_RELEASE(pthread_join, THREAD_JOINED, (pthread_t handle, void **value), (handle, value))
DEFINE_RELEASE(pthread_tryjoin_np, THREAD_JOINED, (pthread_t handle, void **value), (handle, value))
DEFINE_RELEASE(pthread_timedjoin_np, THREAD_JOINED, (pthread_t handle, void **value, const struct timespec *until),
               (handle, value, until))
DEFINE_RELEASE(pthread_clockjoin_np, THREAD_JOINED,
               (pthread_t handle, void **value, clockid_t clock, const struct timespec *until),
               (handle, value, clock, until))

DECLARE_NEXT(pthread_setname_np);
static int on_pthread_setname_np(pthread_t handle, const char *name)
{
    const struct tracked_thread *thread = look_up(handle).thread;
    int result = next_pthread_setname_np(handle, name);
    if (result != 0 || !recorder_enter())
        return result;
    /* Another thread may have ended meanwhile, and its storage with it. */
    if (!thread || tracked_thread_is(thread, handle))
        thread_local_rename(handle, name);
    recorder_leave();
    return result;
}

DECLARE_NEXT(prctl);
static int on_prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    unsigned long arguments[4];
    for (size_t i = 0; i < LENGTH_OF(arguments); i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);
    int result = next_prctl(option, arguments[0], arguments[1], arguments[2], arguments[3]);
    if (result != 0 || option != PR_SET_NAME || !recorder_enter())
        return result;
    /* The child of vfork runs on its parent's thread-local storage. */
    const struct tracked_thread *thread = thread_local_record(pthread_self());
    if (!thread || thread->row->tid == SYSCALL(gettid))
        thread_local_rename(pthread_self(), (const char *)arguments[0]);
    recorder_leave();
    return result;
}

DECLARE_NEXT(pthread_setattr_default_np);
static int on_pthread_setattr_default_np(const pthread_attr_t *attributes)
{
    int result = next_pthread_setattr_default_np(attributes);
    if (result == 0)
        creation_note_defaults(attributes);
    return result;
}

/* The new namespace gets a libc of its own, which is not hooked. A tail call, as dlmopen reads its return address. */
DECLARE_NEXT(dlmopen);
static void *on_dlmopen(Lmid_t namespace, const char *path, int flags)
{
    if (namespace != LM_ID_BASE && recorder_enter()) {
        recorder_note_gap(GAP_SECOND_LIBC);
        recorder_leave();
    }
    return next_dlmopen(namespace, path, flags);
}

/* Sets `*found` if the first module that defines pthread_create is not libc. */
static void look_for_wrapper(void *found)
{
    struct listed_module module;
    struct dynamic dynamic;
    struct dynamic_symbol symbol;
    for (const struct link_map *map = own_modules_first(); map; map = map->l_next) {
        if (own_module_listed(map, &module) && dynamic_open(&module.image, &dynamic) &&
            dynamic_find_export(&dynamic, "pthread_create", dynamic_hash("pthread_create"), NULL, &symbol)) {
            *(bool *)found = !image_segment_at(&module.image, (uintptr_t)own_libc_function("pthread_self"));
            return;
        }
    }
}

/* Without this hook every thread is still seen, only with the wrapper's routine. So a failure is no error. */
static void hook_wrapper(void)
{
    bool found = false;
    engine_locked(look_for_wrapper, &found, true);
    struct grapnel_hook hook = RECORDING_HOOK("pthread_create", tracked_outer_create, &next_outer_create);
    if (found)
        grapnel_hook_install(&hook, 1, &wrapper_hook, NULL);
}

/* Each part starts once in the life of the process, as its memory and its key stay. */
static enum grapnel_status start_parts(struct grapnel_error *error)
{
    static __typeof__(sites_start) *const parts[] = {sites_start, tracked_threads_start, creation_start};
    static size_t started;
    for (; started < LENGTH_OF(parts); started++)
        TRY(parts[started](error));
    return GRAPNEL_OK;
}

static bool is_called_by_libc(const struct grapnel_hook *hook)
{
    return !strcmp(hook->symbol, "libc!pthread_create") || !strcmp(hook->symbol, "libc!pthread_join") ||
           !strcmp(hook->symbol, "libc!pthread_detach");
}

/* While other threads run, a patch may need one particular address for its stub, and that may be taken. Import slots
 * do nearly as well for a function that only the program calls. */
static enum grapnel_status install_one_by_one(const struct grapnel_hook *hooks, size_t count,
                                              struct grapnel_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct grapnel_hook hook = hooks[i];
        enum grapnel_status status = grapnel_hook_install(&hook, 1, &libc_hooks[i], error);
        hook.flags = 0;
        if (status == GRAPNEL_UNSAFE && !is_called_by_libc(&hook))
            status = grapnel_hook_install(&hook, 1, &libc_hooks[i], error);
        if (status != GRAPNEL_OK) {
            tracker_stop();
            return status;
        }
    }
    return GRAPNEL_OK;
}

enum grapnel_status tracker_start(struct grapnel_error *error)
{
    /* They go in in this order, so no thread is seen to start whose join could be missed. */
    const struct grapnel_hook hooks[] = {
        LIBC_HOOK(pthread_detach),
        LIBC_HOOK(pthread_join),
        LIBC_HOOK(pthread_tryjoin_np),
        LIBC_HOOK(pthread_timedjoin_np),
        LIBC_HOOK(pthread_clockjoin_np),
        LIBC_HOOK(pthread_setname_np),
        LIBC_HOOK(prctl),
        LIBC_HOOK(dlmopen),
        LIBC_HOOK(dlclose),
        LIBC_HOOK(pthread_setattr_default_np),
        GRAPNEL_HOOK("libc!pthread_create", tracked_first_create, &next_first_create, .priority = INT_MIN + 1,
                     .flags = RECORDING_FLAGS),
        RECORDING_HOOK("libc!pthread_create", tracked_create, &next_create),
    };
    TRY(start_parts(error));
    _Static_assert(LENGTH_OF(hooks) <= MAX_LIBC_HOOKS, "each may need a group");
    enum grapnel_status status = grapnel_hook_install(hooks, LENGTH_OF(hooks), &libc_hooks[0], error);
    TRY(status == GRAPNEL_UNSAFE ? install_one_by_one(hooks, LENGTH_OF(hooks), error) : status);
    hook_wrapper();
    bare_clone_watch(&clone_hook);
    managed_start();
    return GRAPNEL_OK;
}

static void remove_hooks(struct grapnel_hook_group **group)
{
    if (*group)
        grapnel_hook_remove(*group, NULL);
    *group = NULL;
}

void tracker_stop(void)
{
    managed_stop();
    remove_hooks(&clone_hook);
    remove_hooks(&wrapper_hook);
    for (size_t i = MAX_LIBC_HOOKS; i-- > 0;)
        remove_hooks(&libc_hooks[i]);
}
