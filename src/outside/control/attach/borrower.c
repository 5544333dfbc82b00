#include "outside/control/attach/borrower.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "core/layout/attach_desk.h"
#include "outside/control/attach/diversion.h"
#include "outside/control/attach/mending.h"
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
    ERRAND_PATIENCE_MS = 5000,
    STOPS_PER_ROUND = 32,
    ROUND_NAP_US = 500,
    LOOK_NAP_US = 30,
};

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
            return FAIL(error, GRAPNEL_UNSUPPORTED, "it has a shadow stack\n", START_UNDER_GRAPNEL);
        fewest = LESSER(fewest, sandbox_filter_count(status));
        most = GREATER(most, sandbox_filter_count(status));
    }
    if (fewest < most)
        return FAIL(error, GRAPNEL_UNSAFE, "its threads have different seccomp filters\n", START_UNDER_GRAPNEL);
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
        return FAIL(error, GRAPNEL_UNSUPPORTED, "this CPU has no XSAVE\n", START_UNDER_GRAPNEL);
    /* Listed again, so that the survey is of the image that `memory` is tied to. */
    TRY(target_hold(target, error));
    TRY(attach_site_survey(process, &borrower->site, error));
    TRY(check_protections(target, error));
    target->options.stop_hook = mending_hook(borrower);
    return GRAPNEL_OK;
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

bool borrower_has_thread(const struct borrower *borrower, int tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d", borrower->target->pid, tid);
    return access(path, F_OK) == 0 && borrower_has_process(borrower);
}

bool borrower_await(const struct borrower *borrower, uint64_t address, uint64_t value, unsigned patience_ms)
{
    uint64_t deadline = system_milliseconds() + patience_ms;
    for (uint64_t word; borrower_read(borrower, address, &word, sizeof word); usleep(LOOK_NAP_US))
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

/* This also finds a lock that a fork has left with no owner. */
static bool is_loader_locked(const struct borrower *borrower)
{
    pthread_mutex_t locks[LOADER_LOCKS];
    bool is_read = borrower_read(borrower, borrower->site.loader_locks[0], locks, sizeof locks);
    for (size_t i = 0; is_read && i < LOADER_LOCKS; i++)
        if (locks[i].__data.__lock)
            return true;
    return false;
}

/* Finds what would turn an errand back, or leave it waiting for malloc. */
static enum grapnel_status find_hindrance(struct borrower *borrower, const char **hindrance,
                                          struct grapnel_error *error)
{
    struct target *target = borrower->target;
    VECTOR_FOR_EACH (thread, &target->threads) {
        if (borrower_view_of(thread)->is_off_cpu)
            TRY(target_walk(target, thread, 1, error));
        if ((*hindrance = safe_point_hindrance(&borrower->site, thread->stack)))
            return GRAPNEL_OK;
    }
    *hindrance = is_loader_locked(borrower) ? IN_THE_LOADER : NULL;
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
        return borrower_has_thread(diversion->borrower, diversion->request->helper)
                   ? GRAPNEL_OK
                   : FAIL(error, GRAPNEL_NOT_FOUND, "its helper thread has ended");
    const char *hindrance = NULL;
    if (diversion->request->enters_loader)
        TRY(find_hindrance(diversion->borrower, &hindrance, error));
    if (hindrance) {
        diversion->obstacle = hindrance;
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
    for (uint64_t deadline = system_milliseconds() + BORROWER_PATIENCE_MS;; usleep(ROUND_NAP_US)) {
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
    if (!borrower_await(borrower, MAILBOX(&borrower->site, receipt), receipt, ERRAND_PATIENCE_MS) ||
        !borrower_read(borrower, MAILBOX(&borrower->site, result), result, sizeof *result))
        return borrower_fail_unanswered(borrower, error);
    return GRAPNEL_OK;
}

bool borrower_found_busy(const struct borrower *borrower)
{
    uint32_t busy = 0;
    return borrower_read(borrower, MAILBOX(&borrower->site, busy), &busy, sizeof busy) && busy;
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
