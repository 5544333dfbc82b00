#include "inside/record/threads/creation.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/sites.h"
#include "inside/record/threads/thread_local.h"

#include <errno.h>
#include <limits.h>
#include <sys/prctl.h>

/* What thrd_create passes for attributes. */
#define C11_ATTRIBUTES ((const pthread_attr_t *)-1)

/* How long a thread whose creation failed waits for the command to read the limits that it ran into. */
enum {
    FAILURE_PATIENCE_MS = 500
};

create_function *next_create;
create_function *next_first_create;
create_function *next_outer_create;

/* libc's own, since sanitizers intercept these and expect to know the thread that calls them. */
#define LIBC_FUNCTIONS(X)                                                                                              \
    X(pthread_key_create)                                                                                              \
    X(pthread_key_delete)                                                                                              \
    X(pthread_setspecific)                                                                                             \
    X(pthread_getcpuclockid)                                                                                           \
    X(pthread_getattr_default_np)                                                                                      \
    X(pthread_attr_init)                                                                                               \
    X(pthread_attr_destroy)                                                                                            \
    X(pthread_attr_getstacksize)                                                                                       \
    X(pthread_attr_getdetachstate)
#define DECLARE(name) __typeof__(name) *(name);
static struct {
    LIBC_FUNCTIONS(DECLARE)
} libc;

static pthread_key_t finish_key;
static pthread_attr_t plain_attributes;
static _Atomic bool detached_by_default;
static char process_name[THREAD_NAME_SIZE];

static THREAD_LOCAL struct {
    pthread_t *handle_out; /* tells the program's call from those that the wrapper makes for itself */
    struct creation call;
} outer;
static THREAD_LOCAL struct creation first_call;

static bool is_detached(const pthread_attr_t *attributes)
{
    int state = PTHREAD_CREATE_JOINABLE;
    libc.pthread_attr_getdetachstate(attributes, &state);
    return state == PTHREAD_CREATE_DETACHED;
}

void creation_note_defaults(const pthread_attr_t *attributes)
{
    detached_by_default = is_detached(attributes);
}

/* Runs on return, pthread_exit and cancellation alike. It puts itself off to the last round of destructors, since the
 * program's own may still block, rename or detach. */
static void on_finish(void *rounds_left)
{
    if ((uintptr_t)rounds_left > 1 && libc.pthread_setspecific(finish_key, (void *)((uintptr_t)rounds_left - 1)) == 0)
        return;
    if (!recorder_enter())
        return;
    struct tracked_thread *thread = thread_local_record(pthread_self());
    if (thread)
        tracked_thread_finished(thread);
    recorder_leave();
}

/* The last key that needs no allocation when it is set. The first would be no good: programs read it by mistake, and a
 * libc in another namespace hands it out again. */
static bool create_finish_key(void)
{
    enum {
        LAST_INLINE_KEY = 31
    };
    uint32_t passed_over = 0;
    int result;
    while ((result = libc.pthread_key_create(&finish_key, on_finish)) == 0 && finish_key < LAST_INLINE_KEY)
        passed_over |= 1U << finish_key;
    for (pthread_key_t key = 0; key < LAST_INLINE_KEY; key++)
        if (passed_over >> key & 1)
            libc.pthread_key_delete(key);
    return result == 0;
}

enum grapnel_status creation_start(struct grapnel_error *error)
{
    if (own_program_is_static())
        return FAIL(error, GRAPNEL_UNSUPPORTED, "it is statically linked\n", "link it without -static");
#define FIND(name)                                                                                                     \
    if (!(libc.name = (__typeof__(libc.name))own_libc_function(#name)))                                                \
        return FAIL(error, GRAPNEL_UNSUPPORTED, "its C library has no " #name "\n", "run it with glibc 2.35 or later");
    LIBC_FUNCTIONS(FIND)

    if (!create_finish_key())
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "it has no thread-specific key left");
    libc.pthread_attr_init(&plain_attributes);
    pthread_attr_t defaults;
    if (libc.pthread_getattr_default_np(&defaults) == 0) {
        creation_note_defaults(&defaults);
        libc.pthread_attr_destroy(&defaults);
    }
    SYSCALL(prctl, PR_GET_NAME, process_name);
    return GRAPNEL_OK;
}

/* A thread's CPU clock is named after its tid, and libc knows it without a system call. */
static int32_t tid_of(pthread_t handle)
{
    clockid_t clock = 0;
    return libc.pthread_getcpuclockid(handle, &clock) == 0 ? ~(clock >> 3) : 0;
}

/* The new thread may finish, and its handle be reused, before pthread_create returns; or the creator may join it, or
 * exit, before it has run at all. So whichever of the two comes first does this, and the other waits out these few
 * instructions. Until then the thread is certain to be alive and nobody else has its handle. */
static void introduce(struct tracked_thread *thread, pthread_t handle)
{
    uint32_t state = atomic_fetch_or(&thread->state, TRACKED_INTRODUCING);
    if (state & TRACKED_INTRODUCING) {
        while (!(state & TRACKED_INTRODUCED) && tracked_thread_is_ours(thread)) {
            state = atomic_fetch_or(&thread->state, TRACKED_AWAITED) | TRACKED_AWAITED;
            if (!(state & TRACKED_INTRODUCED))
                system_wait(&thread->state, state, 10);
        }
        if (!(state & TRACKED_INTRODUCED))
            *thread->handle_out = handle;
        return;
    }
    struct thread_local_state *local = thread_local_of(handle);
    local->tracked = thread;
    memcpy(local->name, thread->row->name, sizeof local->name);
    thread->handle = handle;
    if (tracked_thread_is_ours(thread))
        thread->row->tid = tid_of(handle);
    tracked_thread_born(thread);
    *thread->handle_out = handle;
    if (atomic_fetch_or(&thread->state, TRACKED_INTRODUCED) & TRACKED_AWAITED)
        system_wake(&thread->state);
}

/* Ends in a tail call, so the thread's stack is as it would be without us. */
static void *start_thread(void *record)
{
    struct tracked_thread *thread = record;
    introduce(thread, pthread_self());
    libc.pthread_setspecific(finish_key, (void *)PTHREAD_DESTRUCTOR_ITERATIONS);
    void *(*routine)(void *) = thread->routine;
    void *argument = thread->argument;
    recorder_leave();
    return routine(argument);
}

static void post_failure(struct process_row *process, int error, const struct site_record *site, size_t stack_size)
{
    process->failed_creates++;
    bool is_resource = error == EAGAIN || error == ENOMEM;
    struct failure_row *failure = &process->failures[is_resource ? FAILURE_OF_RESOURCES : FAILURE_OF_ARGUMENTS];
    uint32_t none = FAILURE_NONE;
    if (!atomic_compare_exchange_strong(&failure->state, &none, FAILURE_WRITING))
        return;
    failure->error = error;
    failure->site = site ? recording_offset_of(recorder.recording, site) : 0;
    failure->stack_size = stack_size;
    failure->state = FAILURE_POSTED;
    recording_ring(recorder.recording);

    /* Most programs abort next, and take the evidence with them. */
    uint64_t deadline = system_milliseconds() + FAILURE_PATIENCE_MS;
    while (is_resource && failure->state == FAILURE_POSTED && !recorder.recording->closed &&
           system_milliseconds() < deadline)
        system_wait(&failure->state, FAILURE_POSTED, FAILURE_PATIENCE_MS / 10);
}

static void describe(struct tracked_thread *thread, struct site_record *site, size_t stack_size)
{
    const char *inherited = thread_local_of(pthread_self())->name;
    thread->site = site;
    thread->row->site = recording_offset_of(recorder.recording, site);
    thread->row->stack_size = stack_size;
    memcpy(thread->row->name, inherited[0] ? inherited : process_name, THREAD_NAME_SIZE);
}

/* libc gets a handle of ours to fill in: the program's may be shared between creators, or freed by the new thread. */
static int create_tracked(struct tracked_thread *thread, const pthread_attr_t *attributes)
{
    pthread_t handle = 0;
    recorder_enter_again(); /* start_thread leaves */
    int result = next_create(&handle, attributes, start_thread, thread);
    if (result != 0) {
        recorder_leave();
        if (handle)
            *thread->handle_out = handle;
        tracked_thread_give_back(thread);
        return result;
    }
    introduce(thread, handle);
    tracked_thread_create_returned(thread);
    return 0;
}

int tracked_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    if (!recorder_enter())
        return next_create(handle, attributes, routine, argument);
    struct process_row *process = recorder_row();
    if (!process) {
        int result = next_create(handle, attributes, routine, argument);
        recorder.recording->lost += result == 0;
        recorder_leave();
        return result;
    }
    struct creation call = {(uintptr_t)routine, (uintptr_t)__builtin_return_address(0)};
    struct managed_origin origin;
    struct site_record *site = site_of_creation(process, call, first_call, &origin);
    bool has_attributes = attributes && attributes != C11_ATTRIBUTES;
    size_t stack_size = 0;
    libc.pthread_attr_getstacksize(has_attributes ? attributes : &plain_attributes, &stack_size);

    int result;
    struct tracked_thread *thread = site && process == recorder.state->row ? tracked_thread_take(process) : NULL;
    if (thread) {
        thread->handle_out = handle;
        thread->routine = routine;
        thread->argument = argument;
        thread->detached_at_birth = has_attributes ? is_detached(attributes) : detached_by_default;
        thread->only_runtime_renames = origin.only_runtime_renames;
        tracked_thread_set_whole_name(thread, origin.name);
        describe(thread, site, stack_size);
        result = create_tracked(thread, attributes);
    } else {
        result = next_create(handle, attributes, routine, argument);
        process->dropped += result == 0 && process == recorder.state->row;
    }
    if (UNLIKELY(result != 0))
        post_failure(process, result, site, stack_size);
    recorder_leave();
    return result;
}

int tracked_first_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    first_call = (struct creation){(uintptr_t)routine, (uintptr_t)__builtin_return_address(0)};
    if (outer.handle_out == handle) {
        outer.handle_out = NULL;
        first_call = outer.call;
    }
    return next_first_create(handle, attributes, routine, argument);
}

/* Ends in a tail call, so that a sanitizer's own record of the creator holds no frame of ours. */
int tracked_outer_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    outer.handle_out = handle;
    outer.call = (struct creation){(uintptr_t)routine, (uintptr_t)__builtin_return_address(0)};
    return next_outer_create(handle, attributes, routine, argument);
}
