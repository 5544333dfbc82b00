#include "compiler/machine/site_code.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 2, 3))) static void add_directive(struct text *text, const char *format, ...)
{
    char line[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_add(text, ".cfi_");
    text_add(text, line);
    text_add(text, "\n");
}

static void add_step(const struct site_code *code, const struct site_step *step, struct text *text)
{
    for (const char *at = step->text; *at;) {
        const char *after_record = text_after(at, "<record>");
        const char *rest = after_record ? after_record : text_after(at, "<keeper>");
        if (rest)
            text_add(text, after_record ? code->record : code->keeper);
        else
            text_add_bytes(text, at, 1);
        at = rest ? rest : at + 1;
    }
    text_add(text, "\n");
}

/* Where the compiler's directives are exact, they need only follow the stack pointer. */
static void write_adjusted(const struct site_code *code, struct text *text)
{
    const struct machine_cpu *cpu = code->frames->cpu;
    bool follows_stack = code->frame && code->frame->cfa_register == cpu->stack_pointer;
    for (const struct site_step *step = cpu->steps; step->text; step++) {
        add_step(code, step, text);
        if (follows_stack && step->pushed)
            add_directive(text, "adjust_cfa_offset %d", step->pushed);
    }
}

/* Between the prologue and the epilogue, the compiler has said where the registers are. */
static bool is_settled(const struct site_code *code)
{
    for (unsigned i = 0; i < MACHINE_REGISTERS; i++)
        if (code->frames->saved_at[i] && !frame_holds_slot(code->frames, code->frame, i))
            return false;
    return code->next > code->frames->last_saved_at;
}

/* Gives whether the return address is in its slot. */
static bool describe_registers(const struct site_code *code, struct text *text)
{
    const struct frames *frames = code->frames;
    if (is_settled(code))
        return frames->saved_at[frames->cpu->link_register];
    uint32_t changed = frame_locates(code->frame, frames->cpu->stack_pointer) ? code->frame->changed : UINT32_MAX;
    uint32_t in_slots = 0;
    for (unsigned i = 0; i < MACHINE_REGISTERS; i++) {
        if (frame_holds_slot(frames, code->frame, i) && changed & 1U << i) {
            add_directive(text, "offset %u, %" PRId64, i, frames->saved_at[i]);
            in_slots |= 1U << i;
        } else if (frames->saved_at[i]) {
            add_directive(text, "same_value %u", i);
        }
    }
    return in_slots & 1U << frames->cpu->link_register;
}

static void write_described(const struct site_code *code, struct text *text)
{
    const struct machine_cpu *cpu = code->frames->cpu;
    bool follows_stack = frame_locates(code->frame, cpu->stack_pointer);
    unsigned base = follows_stack ? cpu->stack_pointer : cpu->frame_pointer;
    int64_t depth = -code->frame->values[base].number;
    add_directive(text, "remember_state");
    add_directive(text, "def_cfa %u, %" PRId64, base, depth);
    bool is_link_saved = describe_registers(code, text);
    /* A frame of scalable vectors with no frame pointer. An unwinder stops here, and does not go astray. */
    if (!frame_locates(code->frame, base) || (!follows_stack && !is_link_saved)) {
        add_directive(text, "undefined %u", cpu->link_register);
        is_link_saved = true;
    }
    for (const struct site_step *step = cpu->steps; step->text; step++) {
        add_step(code, step, text);
        depth += step->pushed;
        if (follows_stack && step->pushed && step[1].text)
            add_directive(text, "def_cfa_offset %" PRId64, depth);
        if (!is_link_saved && step->link == LINK_SAVED)
            add_directive(text, "offset %u, %" PRId64, cpu->link_register, -depth);
        if (!is_link_saved && step->link == LINK_RESTORED && step[1].text)
            add_directive(text, "same_value %u", cpu->link_register);
    }
    add_directive(text, "restore_state");
}

void site_code_write(const struct site_code *code, struct text *text)
{
    (code->frame && code->frames->cpu->has_link_register ? write_described : write_adjusted)(code, text);
}
