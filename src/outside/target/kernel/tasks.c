/* Lists the kernel's CPUs and its tasks as the target's threads. */
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/target/kernel/state.h"

struct lister {
    struct kernel *kernel;
    uint64_t first_task, run_queues, cpu_areas;
    uint64_t first_instruction; /* of a task that has never run */
    struct table seen;
    struct table cpus; /* the machine's, by the task that each runs */
};

static void lister_free(struct lister *lister)
{
    table_free(&lister->seen, NULL);
    table_free(&lister->cpus, NULL);
}

/* The first whose bits are all set. */
static const char *state_name(uint64_t state)
{
    static const struct {
        unsigned bits;
        const char *name;
    } states[] = {
        {0x402, "idle"},  {0x1, "sleeping"},  {0x2, "in uninterruptible sleep"},
        {0x4, "stopped"}, {0x8, "traced"},    {0x40, "parked"},
        {0x80, "dead"},   {0x8000, "frozen"},
    };
    for (size_t i = 0; i < LENGTH_OF(states); i++)
        if ((state & states[i].bits) == states[i].bits)
            return states[i].name;
    return "runnable";
}

static uint64_t run_queue_member(struct lister *lister, int cpu, enum member member)
{
    uint64_t area = pointer_at(&lister->kernel->space.memory, lister->cpu_areas + sizeof area * (uint64_t)cpu);
    return kernel_member(lister->kernel, area + lister->run_queues, member);
}

/* From what the switch to another task pushed on its stack. */
static void read_saved_registers(struct lister *lister, uint64_t task, struct target_thread *thread)
{
    struct kernel *kernel = lister->kernel;
    if (!kernel_member(kernel, task, TASK_STACK)) {
        thread->unreadable_because = "it has exited, and its stack is freed";
        return;
    }
    uint64_t frame = kernel_member(kernel, task, TASK_SAVED_SP);
    thread->registers.pc = kernel_member(kernel, frame, SWITCH_FRAME_PC);
    if (thread->registers.pc < KERNEL_MAP_START) {
        thread->unreadable_because = "its stack is damaged or cannot be read";
        return;
    }
    const struct cpu *cpu = kernel->target.cpu;
    registers_set(&thread->registers, cpu->fp, kernel_member(kernel, frame, SWITCH_FRAME_BP));
    registers_set(&thread->registers, cpu->sp, kernel_member_address(kernel, frame, SWITCH_FRAME_PC) + sizeof frame);
    thread->pc_is_return_address = thread->registers.pc != lister->first_instruction;
}

static bool add_task(struct lister *lister, uint64_t task)
{
    struct kernel *kernel = lister->kernel;
    const struct machine_cpu *cpu = table_find(&lister->cpus, task);
    struct target_thread thread = {
        .tid = (int)kernel_member(kernel, task, TASK_PID),
        .kind = "task",
        .name = kernel_member_text(kernel, task, TASK_NAME, &kernel->target.moment),
        .state = cpu ? "running" : state_name(kernel_member(kernel, task, TASK_STATE)),
    };
    if (cpu) {
        thread.registers = cpu->thread.registers;
        thread.other_registers = cpu->thread.other_registers;
    } else {
        read_saved_registers(lister, task, &thread);
    }
    return VECTOR_ADD(&kernel->target.threads, thread);
}

static bool add_process(struct lister *lister, uint64_t leader)
{
    struct kernel *kernel = lister->kernel;
    uint64_t head = kernel_member_address(kernel, kernel_member(kernel, leader, TASK_SIGNAL), SIGNAL_THREADS);
    struct kernel_list threads = {"tasks", TASK_THREAD_LINK, head, head};
    for (uint64_t task; (task = kernel_list_next(kernel, &threads, &lister->seen));)
        if (!add_task(lister, task))
            return false;
    return true;
}

/* The idle tasks all have pid 0, and are on no list but as its head. */
static bool add_tasks(struct lister *lister)
{
    struct kernel *kernel = lister->kernel;
    for (size_t i = 0; i < kernel->machine->cpus.count; i++) {
        uint64_t idle = run_queue_member(lister, kernel->target.threads.items[i].tid, RUN_QUEUE_IDLE);
        if (idle && !add_task(lister, idle))
            return false;
    }
    uint64_t head = kernel_member_address(kernel, lister->first_task, TASK_LINK);
    struct kernel_list processes = {"tasks", TASK_LINK, head, head};
    for (uint64_t leader; (leader = kernel_list_next(kernel, &processes, &lister->seen));)
        if (!add_process(lister, leader))
            return false;
    return true;
}

/* The first CPU from `number` on that is in the mask, or else `number`. */
static int next_online(struct memory *memory, uint64_t mask, int number)
{
    for (int next = number; mask && next < MAX_CPUS; next++)
        if (number_at(memory, mask + (uint64_t)next / 8, 1) >> (next % 8) & 1)
            return next;
    return number;
}

/* Each is named after the task that it runs, if that is known. */
static bool add_cpus(struct lister *lister, bool knows_tasks)
{
    struct kernel *kernel = lister->kernel;
    uint64_t online = kernel->machine->omits_offline_cpus ? kernel_address_of(kernel, "__cpu_online_mask") : 0;
    int number = -1;
    VECTOR_FOR_EACH (cpu, &kernel->machine->cpus) {
        number = next_online(&kernel->space.memory, online, number + 1);
        uint64_t task = knows_tasks ? run_queue_member(lister, number, RUN_QUEUE_CURRENT) : 0;
        struct target_thread thread = {
            .tid = number,
            .kind = "CPU",
            .name = task ? kernel_member_text(kernel, task, TASK_NAME, &kernel->target.moment) : NULL,
            .registers = cpu->thread.registers,
            .other_registers = cpu->thread.other_registers,
            .unreadable_because = cpu->thread.unreadable_because,
        };
        if (!VECTOR_ADD(&kernel->target.threads, thread) ||
            (!table_find(&lister->cpus, task) && !table_add(&lister->cpus, task, cpu)))
            return false;
    }
    return true;
}

enum grapnel_status kernel_list_threads(struct kernel *kernel, struct grapnel_error *error)
{
    CLEANUP(lister_free)
    struct lister lister = {
        .kernel = kernel,
        .first_task = kernel_address_of(kernel, "init_task"),
        .run_queues = kernel_address_of(kernel, "runqueues"),
        .cpu_areas = kernel_address_of(kernel, "__per_cpu_offset"),
        .first_instruction =
            kernel_address_of(kernel, "ret_from_fork_asm") ?: kernel_address_of(kernel, "ret_from_fork"),
    };
    struct grapnel_error reason = {.message = "this kernel's kallsyms has no variables\ngive --vmlinux"};
    bool knows_tasks =
        lister.first_task && kernel_require_members(kernel, TASK_LINK, RUN_QUEUE_IDLE, &reason) == GRAPNEL_OK;
    bool wants_tasks = kernel->target.options.lists_tasks;
    if (wants_tasks && !knows_tasks)
        KERNEL_FALL_SHORT(kernel, "tasks are not listed: %s", reason.message);
    if (!add_cpus(&lister, knows_tasks) || (wants_tasks && knows_tasks && !add_tasks(&lister)))
        return FAIL_NO_MEMORY(error);
    return GRAPNEL_OK;
}

enum grapnel_status kernel_list_tasks(struct target *target, struct grapnel_error *error)
{
    if (target->options.lists_tasks)
        return GRAPNEL_OK;
    target->options.lists_tasks = true;
    target->threads.count = 0;
    return kernel_list_threads((struct kernel *)target, error);
}

enum grapnel_status kernel_find_copy(struct target *target, const struct target_thread *thread, uint64_t *address,
                                     struct grapnel_error *error)
{
    struct kernel *kernel = (struct kernel *)target;
    if (*address < kernel_address_of(kernel, "__per_cpu_start") ||
        *address >= kernel_address_of(kernel, "__per_cpu_end"))
        return GRAPNEL_OK;
    uint64_t areas = strcmp(target_thread_kind(thread), "CPU") ? 0 : kernel_address_of(kernel, "__per_cpu_offset");
    uint64_t area = areas ? pointer_at(&kernel->space.memory, areas + (uint64_t)thread->tid * sizeof area) : 0;
    if (!area)
        return FAIL(error, GRAPNEL_NOT_FOUND, "each CPU has a copy of that variable, and this thread's is not known\n",
                    "switch to a CPU with `~N`");
    *address += area;
    return GRAPNEL_OK;
}
