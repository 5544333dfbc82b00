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

void thread_local_rename(pthread_t handle, const char *name)
{
    text_copy(thread_local_of(handle)->name, THREAD_NAME_SIZE, name);
    struct tracked_thread *thread = thread_local_record(handle);
    if (thread)
        text_copy(thread->row->name, THREAD_NAME_SIZE, name);
}
