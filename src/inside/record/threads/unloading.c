#include "inside/record/threads/unloading.h"

#include "core/base/macros.h"
#include "core/base/text.h"
#include "core/image/own_module.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/tracked_thread.h"

enum {
    FRAMES_TO_MAKER = 4 /* at most, from pthread_create out of libstdc++ */
};

int (*next_dlclose)(void *library);

static _Atomic uintptr_t own_frame;

static bool is_unloaded(struct recorded_frame frame, bool is_return_address)
{
    struct own_module module;
    return frame.module && !own_module_find(frame.address - is_return_address, &module);
}

/* Every std::thread starts in libstdc++, which at once calls a template's code in the module that made the thread. */
static bool starts_in_libstdcxx(const struct site_record *site)
{
    struct own_module module;
    return own_module_find(site->frames[0].address, &module) &&
           text_after(text_file_name(module.map->l_name), "libstdc++.so");
}

/* The site has the program's routine even behind a sanitizer. Generated code was never in a module. */
static bool has_lost_routine(const struct tracked_thread *thread)
{
    const struct site_record *site = thread->site;
    if (!site)
        return false;
    if (is_unloaded(site->frames[0], false))
        return true;
    uint32_t depth = LESSER(site->depth, (uint32_t)FRAMES_TO_MAKER);
    uint32_t maker = 1;
    while (maker < depth && site->frames[maker].module == site->frames[0].module)
        maker++;
    return depth && is_unloaded(site->frames[maker], true) && starts_in_libstdcxx(site);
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
