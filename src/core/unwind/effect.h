/* What an instruction does to the stack and to the flow of control, in terms that are the same for every CPU. Only
 * what prologues, epilogues and stubs are made of is spelled out. Signal-safe. */
#pragma once

#include "core/arch/cpu.h"
#include "core/base/cursor.h"

/* These stand where a register's number can. */
enum {
    ALWAYS_ZERO = REGISTER_COUNT,
    NEVER_KNOWN
};

enum move_kind {
    MOVE_SET,   /* number = base + offset */
    MOVE_LOAD,  /* number = *(base + offset) */
    MOVE_STORE, /* *(base + offset) = number */
};

struct move {
    uint8_t kind, number, base;
    uint64_t offset;
};

enum flow {
    FLOW_ON,
    FLOW_JUMP,     /* to `target` */
    FLOW_BRANCH,   /* to `target`, or on */
    FLOW_INDIRECT, /* to the address in the register `target` */
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_TRAP,
};

struct effect {
    struct move moves[3]; /* in order, and before the flow */
    uint8_t move_count;
    uint8_t flow;
    bool is_partial; /* it changes more than the moves say */
    uint64_t target;
};

static inline void effect_add(struct effect *effect, enum move_kind kind, unsigned number, unsigned base,
                              uint64_t offset)
{
    effect->moves[effect->move_count++] = (struct move){(uint8_t)kind, (uint8_t)number, (uint8_t)base, offset};
}

/* Each takes one instruction off `code`, and adds to a zeroed `effect`. False if the bytes are no instruction. */
bool effect_of_x86_64(struct cursor *code, struct effect *effect);
bool effect_of_aarch64(struct cursor *code, struct effect *effect);
