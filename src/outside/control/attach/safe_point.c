#include "outside/control/attach/safe_point.h"

#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/layout/invitation.h"
#include "outside/target/system_calls.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    /* Of libc's, under any thread: clone and start_thread, or the two that call main. */
    STARTING_FRAMES = 2,
    LEAST_THREAD_STACK = 16384,
};

/* The calls in which programs wait for work. libc makes none of them with a lock of malloc's or the loader's held,
 * except `read`, which then does not wait. */
static const struct waiting_call {
    int64_t number;
    enum stop_cost cost;
} waiting_calls[] = {
    {SYS_futex, COSTS_NOTHING},
    {SYS_nanosleep, COSTS_NOTHING},
    {SYS_clock_nanosleep, COSTS_NOTHING},
    {SYS_restart_syscall, COSTS_NOTHING},
    {SYS_ppoll, COSTS_NOTHING},
    {SYS_pselect6, COSTS_NOTHING},
    {SYS_rt_sigsuspend, COSTS_NOTHING},
    {SYS_wait4, COSTS_NOTHING},
    {SYS_waitid, COSTS_NOTHING},
    {SYS_flock, COSTS_NOTHING},
    {SYS_msgrcv, COSTS_NOTHING},
    {SYS_mq_timedreceive, COSTS_NOTHING},
    {SYS_epoll_pwait, COSTS_ITS_TIMEOUT},
    {SYS_epoll_pwait2, COSTS_ITS_TIMEOUT},
    {SYS_rt_sigtimedwait, COSTS_ITS_TIMEOUT},
    {SYS_semtimedop, COSTS_ITS_TIMEOUT},
    {SYS_accept, COSTS_ITS_TIMEOUT},
    {SYS_accept4, COSTS_ITS_TIMEOUT},
    {SYS_read, COSTS_ITS_TIMEOUT},
    {SYS_readv, COSTS_ITS_TIMEOUT},
    {SYS_recvfrom, COSTS_ITS_TIMEOUT},
    {SYS_recvmsg, COSTS_ITS_TIMEOUT},
#ifdef SYS_poll /* newer CPUs have only their successors */
    {SYS_pause, COSTS_NOTHING},
    {SYS_poll, COSTS_NOTHING},
    {SYS_select, COSTS_NOTHING},
    {SYS_epoll_wait, COSTS_ITS_TIMEOUT},
#endif
};

static enum stop_cost cost_of_call(int64_t number)
{
    for (size_t i = 0; i < LENGTH_OF(waiting_calls); i++)
        if (waiting_calls[i].number == number)
            return waiting_calls[i].cost;
    return COSTS_TOO_MUCH;
}

struct halted_call safe_point_waiting_call(int tid)
{
    struct task_view view = task_look_at_call(tid);
    return (struct halted_call){view.system_call, view.arguments[1], view.system_call >= 0};
}

/* A stop would make it return with what it has. */
static bool waits_for_all(const struct task_view *view)
{
    return (view->system_call == SYS_recvfrom || view->system_call == SYS_recvmsg) &&
           system_call_may_fall_short(view->system_call, view->arguments);
}

enum stop_cost stop_cost_of(const struct task_view *view)
{
    if (view->state == 'R' && !view->is_off_cpu)
        return COSTS_ITS_TIME;
    return view->state == 'S' && !waits_for_all(view) ? cost_of_call(view->system_call) : COSTS_TOO_MUCH;
}

/* Conditions, semaphores and joins wait with a bit set. Locks, malloc's among them, wait without. */
static bool is_wait_for_work(struct halted_call call)
{
    if (call.number == SYS_futex)
        return ((int)call.second_argument & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    return cost_of_call(call.number) != COSTS_TOO_MUCH && (call.was_waiting || call.number != SYS_read);
}

bool stack_is_in(const struct raw_stack *stack, struct extent module)
{
    for (size_t i = 0; stack && i < stack->count; i++)
        if (extent_holds(module, stack->entries[i].pc))
            return true;
    return false;
}

/* libc may have started the thread, and may be what it waits in. Anywhere else it has called back into the program,
 * as from a signal, fork, exit or dl_iterate_phdr, and may hold a lock. */
static const char *callback_obstacle(const struct raw_stack *stack, struct extent libc)
{
    size_t end = stack->count;
    if (end && !extent_holds(libc, stack->entries[end - 1].pc)) /* _start */
        end--;
    for (size_t i = 0; i < STARTING_FRAMES; i++)
        if (!end || !extent_holds(libc, stack->entries[--end].pc))
            return "on a stack that libc did not start";
    bool is_in_program = false;
    for (size_t i = 0; i < end; i++) {
        bool is_in_libc = extent_holds(libc, stack->entries[i].pc);
        if (i && stack->entries[i].interrupted)
            return "in a signal handler";
        if (is_in_libc && is_in_program)
            return "in a signal handler, or a function that libc has called back";
        is_in_program |= !is_in_libc;
    }
    return NULL;
}

static bool is_programs_own_code(const struct target *target, const struct attach_site *site, uint64_t pc)
{
    const struct target_module *module = target_module_at(target, pc);
    return module && !extent_holds(site->libc, pc) && strcmp(module->path, VDSO_PATH) != 0 &&
           !strstr(module->path, AGENT_FILE_NAME);
}

/* Go's stacks cannot be walked to their end. But its scheduler sleeps with calls of its own, near the top of the stack
 * that libc made, and malloc never calls Go. Goroutines and signal handlers have other stacks. libc keeps a thread's
 * list of robust mutexes above that top. */
static bool is_idle_in_go(const struct target *target, const struct attach_site *site, int tid, struct halted_call call)
{
    if (!site->go_program.start || site->allocator.start || tid == target->pid || !call.was_waiting ||
        cost_of_call(call.number) != COSTS_NOTHING)
        return false;
    uint64_t top = 0;
    size_t size = 0;
    struct task_view view = task_look_at_call(tid);
    return extent_holds(site->go_program, view.pc) && SYSCALL(get_robust_list, tid, &top, &size) == 0 &&
           top - view.sp < LEAST_THREAD_STACK;
}

const char *safe_point_obstacle(const struct target *target, const struct attach_site *site, int tid,
                                const struct raw_stack *stack, struct halted_call call)
{
    if (stack_is_in(stack, site->loader))
        return "in the loader";
    if (is_idle_in_go(target, site, tid, call))
        return NULL;
    if (!stack || !stack->count || stack->stopped_because || stack_is_in(stack, site->code))
        return "on a stack that cannot be walked to its end";
    const char *obstacle = callback_obstacle(stack, site->libc);
    if (obstacle)
        return obstacle;
    if (call.number >= 0 && !is_wait_for_work(call))
        return call.number == SYS_futex ? "waiting for a lock" : "in a system call that is no wait for work";
    if (call.number < 0 && !is_programs_own_code(target, site, stack->entries[0].pc))
        return "busy in libc";
    /* The allocator's module may be a sanitizer, or the whole program, and so be under every wait. Its own threads wait
     * on conditions. */
    bool is_clearly_idle = call.was_waiting && (call.number != SYS_futex || tid == target->pid);
    return !is_clearly_idle && stack_is_in(stack, site->allocator) ? "in the module that has its malloc" : NULL;
}

/* Whoever has one of those locks may be waiting for the very thread that would then wait for it. */
const char *safe_point_hindrance(const struct attach_site *site, const struct raw_stack *stack)
{
    if (stack_is_in(stack, site->loader) || stack_is_in(stack, site->iterator))
        return IN_THE_LOADER;
    if (stack_is_in(stack, site->fork))
        return "in fork";
    /* It would write to our mailbox. */
    if (stack_is_in(stack, (struct extent){site->code.start, attach_site_label(site, errand_transfer)}))
        return "still on the errand of a grapnel that was killed";
    bool is_interrupted = false;
    for (size_t i = 1; stack && i < stack->count; i++) {
        uint64_t pc = stack->entries[i].pc;
        /* The allocator's module may be the whole program, and so be under every frame. */
        if ((stack->entries[i].interrupted && extent_holds(site->allocator, pc)) ||
            ((is_interrupted |= stack->entries[i].interrupted) && extent_holds(site->heap, pc)))
            return "in a signal handler that has interrupted malloc";
    }
    return NULL;
}
