#include "outside/control/attach/seccomp_filter.h"

#include "core/base/macros.h"

#include <stdbool.h>
#include <string.h>

struct machine {
    uint32_t accumulator, index, memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *machine, struct sock_filter step, const struct seccomp_data *call)
{
    uint32_t word = step.k;
    if (BPF_MODE(step.code) == BPF_ABS && step.k <= sizeof *call - sizeof word)
        memcpy(&word, (const char *)call + step.k, sizeof word);
    if (BPF_MODE(step.code) == BPF_MEM)
        word = machine->memory[step.k % BPF_MEMWORDS];
    return BPF_MODE(step.code) == BPF_LEN ? (uint32_t)sizeof *call : word;
}

static uint32_t compute(uint16_t code, uint32_t left, uint32_t right)
{
    const uint32_t results[] = {
        [BPF_ADD >> 4] = left + right,
        [BPF_SUB >> 4] = left - right,
        [BPF_MUL >> 4] = left * right,
        [BPF_DIV >> 4] = right ? left / right : 0,
        [BPF_OR >> 4] = left | right,
        [BPF_AND >> 4] = left & right,
        [BPF_LSH >> 4] = left << right % 32,
        [BPF_RSH >> 4] = left >> right % 32,
        [BPF_NEG >> 4] = -left,
        [BPF_XOR >> 4] = left ^ right,
    };
    return results[(size_t)(BPF_OP(code) >> 4) % LENGTH_OF(results)];
}

static uint32_t jump_distance(struct sock_filter step, uint32_t left, uint32_t right)
{
    int test = BPF_OP(step.code);
    bool holds = (test == BPF_JEQ && left == right) || (test == BPF_JGT && left > right) ||
                 (test == BPF_JGE && left >= right) || (test == BPF_JSET && (left & right));
    return test == BPF_JA ? step.k : holds ? step.jt : step.jf;
}

uint32_t seccomp_filter_run(const struct sock_filter *steps, size_t count, const struct seccomp_data *call)
{
    struct machine machine = {0};
    for (size_t next = 0; next < count;) {
        struct sock_filter step = steps[next++];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.index : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            machine.accumulator = load(&machine, step, call);
            break;
        case BPF_LDX:
            machine.index = load(&machine, step, call);
            break;
        case BPF_ST:
            machine.memory[step.k % BPF_MEMWORDS] = machine.accumulator;
            break;
        case BPF_STX:
            machine.memory[step.k % BPF_MEMWORDS] = machine.index;
            break;
        case BPF_ALU:
            if (BPF_OP(step.code) == BPF_DIV && !operand)
                return SECCOMP_RET_KILL_THREAD;
            machine.accumulator = compute(step.code, machine.accumulator, operand);
            break;
        case BPF_JMP:
            next += jump_distance(step, machine.accumulator, operand);
            break;
        case BPF_MISC:
            machine.accumulator = machine.index =
                BPF_MISCOP(step.code) == BPF_TAX ? machine.accumulator : machine.index;
            break;
        default:
            return BPF_RVAL(step.code) == BPF_A ? machine.accumulator : step.k;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}
