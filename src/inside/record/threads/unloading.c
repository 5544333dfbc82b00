#include "inside/record/threads/unloading.h"

#include "core/base/macros.h"
#include "core/image/own_module.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/tracked_thread.h"

int (*next_dlclose)(void *library);

static _Atomic uintptr_t own_frame;

/* The site has the program's routine even behind a sanitizer. Generated code was never in a module. */
static bool has_lost_routine(const struct tracked_thread *thread)
{
    const struct site_record *site = thread->site;
    struct own_module module;
    return site && site->frames[0].module && !own_module_find(site->frames[0].address, &module);
}

static void flag_if_stranded(struct tracked_thread *thread)
{
    struct thread_row *row = thread->row;
    uint32_t flags = row ? row->flags : 0;
    while ((flags & (THREAD_EXISTS | THREAD_FINISHED | THREAD_STRANDED)) == THREAD_EXISTS && has_lost_routine(thread)) {
        /* The row may have gone to a new thread with the same flags meanwhile. */
        if (atomic_compare_exchange_weak(&row->flags, &flags, flags | THREAD_STRANDED) && !has_lost_routine(thread))
            row->flags &= ~(uint32_t)THREAD_STRANDED;
    }
}

/* Ends in a tail call. */
static NOINLINE int close_library(void *library)
{
    own_frame = (uintptr_t)__builtin_return_address(0);
    return next_dlclose(library);
}

int on_dlclose(void *library)
{
    int result = close_library(library);
    if (recorder_enter()) {
        tracked_threads_visit(flag_if_stranded);
        recorder_leave();
    }
    return result;
}

bool is_unloading_frame(uintptr_t return_address)
{
    return return_address && return_address == own_frame;
}
