#include "inside/record/threads/thread_local.h"

#include "core/base/macros.h"
#include "core/base/text.h"

static THREAD_LOCAL struct thread_local_state own_state;

struct thread_local_state *thread_local_of(pthread_t handle)
{
    return (struct thread_local_state *)(handle + ((uintptr_t)&own_state - pthread_self()));
}

struct tracked_thread *thread_local_record(pthread_t handle)
{
    /* libc answers ESRCH for a null handle. */
    struct tracked_thread *thread = handle ? thread_local_of(handle)->tracked : NULL;
    return tracked_thread_is(thread, handle) ? thread : NULL;
}

/* From 3.14 on, Python gives the kernel as much of the name as fits. */
static bool is_cut_from(const char *name, const char *whole_name)
{
    return memcmp(name, whole_name, THREAD_NAME_SIZE - 1) == 0;
}

void thread_local_rename(pthread_t handle, const char *name)
{
    text_copy(thread_local_of(handle)->name, THREAD_NAME_SIZE, name);
    struct tracked_thread *thread = thread_local_record(handle);
    if (!thread)
        return;
    text_copy(thread->row->name, THREAD_NAME_SIZE, name);
    if (thread->whole_name && !thread->only_runtime_renames &&
        !is_cut_from(thread->row->name, thread->whole_name->text))
        tracked_thread_set_whole_name(thread, "");
}
