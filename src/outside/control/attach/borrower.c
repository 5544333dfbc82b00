#include "outside/control/attach/borrower.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "core/layout/attach_desk.h"
#include "outside/control/attach/diversion.h"
#include "outside/control/attach/safe_point.h"
#include "outside/control/attach/sandbox.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum {
    SAFE_POINT_PATIENCE_MS = 1500,
    ERRAND_PATIENCE_MS = 5000,
    STOPS_PER_ROUND = 32,
    ROUND_NAP_NS = 500000,
    LOOK_NAP_NS = 30000,
    LOADER_STATE_SIZE = 16384, /* at most */
};

static void nap(long nanoseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

/* Any thread may come to run the hooks, and only the filters of those that are borrowed are read. */
static enum grapnel_status check_protections(const struct target *target, struct grapnel_error *error)
{
    unsigned fewest = UINT32_MAX;
    unsigned most = 0;
    VECTOR_FOR_EACH (thread, &target->threads) {
        AUTO_FREE char *status = file_read("/proc/%d/status", thread->tid);
        if (!status || !proc_field(status, "VmSize:"))
            continue;
        const char *features = proc_field(status, "x86_Thread_features:");
        if (features && !strncmp(features, "shstk", strlen("shstk")))
            return FAIL(error, GRAPNEL_UNSUPPORTED, "it has a shadow stack\n",
                        "start it with `grapnel threads -- CMD`");
        fewest = LESSER(fewest, sandbox_filter_count(status));
        most = GREATER(most, sandbox_filter_count(status));
    }
    if (fewest < most)
        return FAIL(error, GRAPNEL_UNSAFE, "its threads have different seccomp filters\n",
                    "start it with `grapnel threads -- CMD`");
    return GRAPNEL_OK;
}

enum grapnel_status borrower_open(struct borrower *borrower, struct target *target, struct grapnel_error *error)
{
    struct process_target *process = (struct process_target *)target;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", process->user.proc_pid);
    *borrower = (struct borrower){.target = target, .memory = open(path, O_RDWR | O_CLOEXEC)};
    if (borrower->memory < 0)
        return FAIL(error, status_from_errno(errno), "its memory cannot be opened: ", strerror(errno));
    /* Two commands would take each other's results from the mailbox. */
    if (flock(borrower->memory, LOCK_EX | LOCK_NB) != 0)
        return FAIL(error, GRAPNEL_UNSUPPORTED, ALREADY_RECORDED);
    if (!errand_is_supported())
        return FAIL(error, GRAPNEL_UNSUPPORTED, "this CPU has no XSAVE\n", "start it with `grapnel threads -- CMD`");
    /* Listed again, so that the survey is of the image that `memory` is tied to. */
    TRY(target_hold(target, error));
    TRY(attach_site_survey(process, &borrower->site, error));
    return check_protections(target, error);
}

void borrower_close(struct borrower *borrower)
{
    close_at(&borrower->memory);
    target_close(borrower->target);
}

bool borrower_read(const struct borrower *borrower, uint64_t address, void *into, size_t size)
{
    return pread(borrower->memory, into, size, (off_t)address) == (ssize_t)size;
}

bool borrower_has_process(const struct borrower *borrower)
{
    char byte;
    return borrower_read(borrower, borrower->site.mailbox, &byte, 1);
}

bool borrower_await(const struct borrower *borrower, uint64_t address, uint64_t value, unsigned patience_ms)
{
    uint64_t deadline = system_milliseconds() + patience_ms;
    for (uint64_t word; borrower_read(borrower, address, &word, sizeof word); nap(LOOK_NAP_NS))
        if (word == value || system_milliseconds() >= deadline)
            return word == value;
    return false;
}

enum grapnel_status borrower_fail_unanswered(const struct borrower *borrower, struct grapnel_error *error)
{
    if (!borrower_has_process(borrower))
        return FAIL(error, GRAPNEL_NOT_FOUND, "it has ended, or runs another program now");
    return FAIL(error, GRAPNEL_SYSTEM_ERROR, "it does not answer: it is stopped, gets no CPU, or waits for a lock\n",
                "see where with `grapnel bt -p PID`");
}

static enum grapnel_status check_is_free(const struct target *target, struct grapnel_error *error)
{
    VECTOR_FOR_EACH (thread, &target->threads) {
        char tracer[16];
        snprintf(tracer, sizeof tracer, "%d", borrower_view_of(thread)->tracer);
        if (borrower_view_of(thread)->tracer)
            return FAIL(error, GRAPNEL_DENIED, "pid ", tracer, " traces it\n", "detach that debugger first");
        if (borrower_view_of(thread)->state == 'T')
            return FAIL(error, GRAPNEL_UNSAFE, "it is stopped\n", "let it run with `kill -CONT PID`");
    }
    return GRAPNEL_OK;
}

/* Where the loader keeps its locks is private, but each is a recursive mutex, and one that is held is unmistakable.
 * This also finds one that a fork has left with no owner. */
static bool is_loader_locked(const struct borrower *borrower)
{
    uint8_t state[LOADER_STATE_SIZE];
    struct extent where = borrower->site.loader_state;
    size_t size = LESSER(where.end - where.start, sizeof state);
    if (!borrower_read(borrower, where.start, state, size))
        return false;
    pthread_mutex_t mutex;
    for (size_t at = 0; at + sizeof mutex <= size; at += _Alignof(pthread_mutex_t)) {
        memcpy(&mutex, state + at, sizeof mutex);
        if (mutex.__data.__kind == PTHREAD_MUTEX_RECURSIVE && mutex.__data.__nusers == 1 && mutex.__data.__count &&
            mutex.__data.__owner > 0 && (mutex.__data.__lock == 1 || mutex.__data.__lock == 2))
            return true;
    }
    return false;
}

/* A thread that holds the loader's lock may be waiting for the very thread that would then wait for it. One that is
 * still on the errand of a command that was killed would write to our mailbox. */
static enum grapnel_status find_if_loader_is_busy(struct borrower *borrower, bool *is_busy, struct grapnel_error *error)
{
    struct target *target = borrower->target;
    const struct attach_site *site = &borrower->site;
    VECTOR_FOR_EACH (thread, &target->threads) {
        if (borrower_view_of(thread)->is_off_cpu)
            TRY(target_walk(target, thread, 1, error));
        *is_busy |= stack_is_in(thread->stack, site->loader) || stack_is_in(thread->stack, site->iterator) ||
                    stack_is_in(thread->stack, site->code);
    }
    *is_busy |= is_loader_locked(borrower);
    return GRAPNEL_OK;
}

/* The walk before the stop spares a thread that is waiting in the wrong place, and reads the unwind tables. */
static enum grapnel_status try_thread(struct diversion *diversion, struct target_thread *thread,
                                      struct grapnel_error *error)
{
    struct borrower *borrower = diversion->borrower;
    TRY(target_walk(borrower->target, thread, 1, error));
    struct halted_call call = safe_point_waiting_call(thread->tid);
    const char *obstacle =
        call.was_waiting ? safe_point_obstacle(borrower->target, &borrower->site, thread->tid, thread->stack, call)
                         : NULL;
    if (obstacle) {
        diversion->obstacle = obstacle;
        return GRAPNEL_OK;
    }
    /* One that runs is somewhere else at each stop. */
    for (int stop = 0; stop < STOPS_PER_ROUND && !diversion->is_sent; stop++) {
        TRY(diversion_try(diversion, thread->tid, error));
        if (!diversion->was_running)
            break;
    }
    return GRAPNEL_OK;
}

static bool has_thread(const struct target *target, int tid)
{
    VECTOR_FOR_EACH (thread, &target->threads)
        if (thread->tid == tid)
            return true;
    return false;
}

static enum grapnel_status try_each_thread(struct diversion *diversion, struct grapnel_error *error)
{
    struct target *target = diversion->borrower->target;
    /* It has only just been found, so the first try needs no new look at the process. */
    if (diversion->request->helper) {
        TRY(diversion_try(diversion, diversion->request->helper, error));
        if (diversion->is_sent)
            return GRAPNEL_OK;
    }
    if (!borrower_has_process(diversion->borrower) || target_hold(target, NULL) != GRAPNEL_OK)
        return borrower_fail_unanswered(diversion->borrower, error);
    TRY(check_is_free(target, error));
    if (diversion->request->helper)
        return has_thread(target, diversion->request->helper)
                   ? GRAPNEL_OK
                   : FAIL(error, GRAPNEL_NOT_FOUND, "its helper thread has ended");
    bool is_loader_busy = false;
    if (diversion->request->enters_loader)
        TRY(find_if_loader_is_busy(diversion->borrower, &is_loader_busy, error));
    if (is_loader_busy) {
        diversion->obstacle = "in the loader, or in dl_iterate_phdr";
        return GRAPNEL_OK;
    }
    /* A thread's first allocation can make jemalloc open an arena, and start a thread for it. The main one has its own.
     */
    struct target_thread *first = target->threads.items;
    if (diversion->borrower->site.allocator.start && stop_cost_of(borrower_view_of(first)) != COSTS_TOO_MUCH)
        TRY(try_thread(diversion, first, error));
    for (enum stop_cost cost = 0; cost < COSTS_TOO_MUCH; cost++) {
        VECTOR_FOR_EACH (thread, &target->threads)
            if (!diversion->is_sent && stop_cost_of(borrower_view_of(thread)) == cost)
                TRY(try_thread(diversion, thread, error));
    }
    return GRAPNEL_OK;
}

enum grapnel_status borrower_send(struct borrower *borrower, const struct errand_request *request, uint64_t receipt,
                                  struct grapnel_error *error)
{
    struct diversion diversion = {borrower, request, receipt, .obstacle = "in a system call that a stop could harm"};
    for (uint64_t deadline = system_milliseconds() + SAFE_POINT_PATIENCE_MS;; nap(ROUND_NAP_NS)) {
        TRY(try_each_thread(&diversion, error));
        if (diversion.is_sent)
            return GRAPNEL_OK;
        if (system_milliseconds() >= deadline)
            return FAIL(error, GRAPNEL_UNSAFE, "no thread came to a safe point: one is ", diversion.obstacle, "\n",
                        "try again, or see where they are with `grapnel bt -p PID`");
    }
}

enum grapnel_status borrower_collect(const struct borrower *borrower, uint64_t receipt, uint64_t *result,
                                     struct grapnel_error *error)
{
    uint64_t mailbox = borrower->site.mailbox;
    if (!borrower_await(borrower, mailbox + offsetof(struct mailbox, receipt), receipt, ERRAND_PATIENCE_MS) ||
        !borrower_read(borrower, mailbox + offsetof(struct mailbox, result), result, sizeof *result))
        return borrower_fail_unanswered(borrower, error);
    return GRAPNEL_OK;
}

uint64_t borrower_new_receipt(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec << 32 | (uint64_t)now.tv_nsec;
}

enum grapnel_status borrower_run(struct borrower *borrower, const struct errand_request *request, uint64_t *result,
                                 struct grapnel_error *error)
{
    uint64_t receipt = borrower_new_receipt();
    TRY(borrower_send(borrower, request, receipt, error));
    return borrower_collect(borrower, receipt, result, error);
}
