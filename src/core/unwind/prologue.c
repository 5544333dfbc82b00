#include "core/unwind/prologue.h"

#include "core/base/macros.h"
#include "core/unwind/effect.h"

enum {
    MAX_FUNCTION = 64 << 10,
    LONGEST_INSTRUCTION = 15,
    WORD = 8
};

struct scan {
    const struct cpu *cpu;
    enum {
        BEFORE_FRAME,
        IN_PROLOGUE,
        IN_BODY
    } place;
    uint64_t size;
    uint64_t unsaved; /* a bit per register */
    bool has_pushed;  /* since the last call: arguments, or their padding */
};

/* A prologue saves registers, and ends by making room for the rest. */
static void follow_prologue(struct scan *scan, const struct effect *effect, uint64_t change)
{
    const struct move *first = &effect->moves[0];
    uint64_t saved = first->kind == MOVE_STORE ? scan->unsaved & 1ULL << first->number : 0;
    scan->unsaved &= ~saved;
    scan->size -= change;
    if (!saved)
        scan->place = IN_BODY;
}

/* False if the frame's size can vary. */
static bool follow(struct scan *scan, const struct effect *effect, const struct move *move)
{
    const struct cpu *cpu = scan->cpu;
    bool is_relative = move->kind == MOVE_SET && move->base == cpu->sp;
    if (scan->place == BEFORE_FRAME && move->number == cpu->fp && is_relative && !move->offset)
        scan->place = IN_PROLOGUE;
    if (move->kind == MOVE_STORE || move->number != cpu->sp || (move->kind == MOVE_SET && move->base == cpu->fp))
        return true;
    int64_t change = (int64_t)move->offset;
    if (!is_relative || change >= 0 || scan->place == BEFORE_FRAME)
        return is_relative;
    if (scan->place == IN_BODY) {
        scan->has_pushed = true;
        return change == -WORD;
    }
    follow_prologue(scan, effect, move->offset);
    return true;
}

static bool next_effect(struct memory *code, uint64_t *address, uint64_t end, struct effect *effect)
{
    struct cursor bytes = memory_cursor(code, *address, LESSER(end - *address, (uint64_t)LONGEST_INSTRUCTION));
    *effect = (struct effect){0};
#ifdef __x86_64__ /* the length decoder is built for its own CPU only */
    bool is_known = effect_of_x86_64(&bytes, effect);
#else
    bool is_known = false;
#endif
    *address = bytes.address;
    return is_known;
}

bool prologue_frame_size(const struct cpu *cpu, struct memory *code, const struct frame_entry *entry, uint64_t pc,
                         uint64_t *size)
{
    if (cpu->elf_machine != EM_X86_64 || entry->end - entry->start > MAX_FUNCTION)
        return false;
    struct scan scan = {cpu, BEFORE_FRAME, 0, cpu->callee_saved, false};
    bool is_reached = false;
    for (uint64_t address = entry->start; address < entry->end;) {
        struct effect effect;
        if (!next_effect(code, &address, entry->end, &effect))
            return false;
        for (unsigned i = 0; i < effect.move_count; i++)
            if (!follow(&scan, &effect, &effect.moves[i]))
                return false;
        if (address == pc) {
            is_reached = scan.place != BEFORE_FRAME && !scan.has_pushed;
            *size = scan.size;
        }
        if (scan.place == IN_PROLOGUE && effect.flow != FLOW_ON)
            scan.place = IN_BODY;
        scan.has_pushed &= effect.flow != FLOW_CALL;
    }
    return is_reached;
}
