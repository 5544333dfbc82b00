#include "compiler/machine/apply.h"

#include "compiler/machine/keeper.h"
#include "compiler/machine/obstacles.h"
#include "compiler/machine/opcodes.h"
#include "compiler/machine/site_code.h"
#include "compiler/pass/callee.h"
#include "core/base/error.h"
#include "outside/support/files.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

#define RULES_NOTE "grapnel.machine"

struct pass {
    struct job job;
    const struct machine_cpu *cpu;
    struct table verdicts, records;
    bool has_failed;
};

struct visit {
    struct pass *pass;
    const struct machine_function *function;
    /* These three are made for the function's first site. */
    const char *keeper;
    struct frames frames;
    bool *is_exclusive;
};

/* Between two instructions. Labels and directives stay with the one before. */
struct gap {
    const struct machine_block *block;
    const struct machine_instruction *previous, *next; /* `previous` is NULL at the block's start */
    const struct frame *frame;
};

static void visit_free(struct visit *visit)
{
    frames_free(&visit->frames);
    free(visit->is_exclusive);
}

/* Each pattern is tried once on each opcode. */
static bool takes_opcode(struct pass *pass, struct rule *rule, const struct machine_instruction *instruction)
{
    static char no;
    const unsigned address_bits = 47;
    uint64_t key = (uintptr_t)rule ^ (uint64_t)instruction->opcode << address_bits;
    void *verdict = table_find(&pass->verdicts, key);
    if (!verdict) {
        bool matches = rule_pattern_matches(&rule->target, instruction->name, instruction->name);
        verdict = ENSURE(table_add(&pass->verdicts, key, matches ? (void *)rule : &no));
    }
    return verdict == rule;
}

/* As opcodes_find_scope. */
static const char *match(const struct visit *visit, struct rule *rule, const struct machine_instruction *instruction)
{
    if (rule->place != PLACE_MACHINE || instruction->kind != MACHINE_CODE ||
        !takes_opcode(visit->pass, rule, instruction))
        return NULL;
    return opcodes_find_scope(&visit->pass->job, rule, visit->function, instruction);
}

static bool has_site(const struct visit *visit)
{
    FOR_EACH_RULE (rule, &visit->pass->job.rules)
        for (size_t i = 0; rule->place == PLACE_MACHINE && i < visit->function->instruction_count; i++)
            if (match(visit, rule, &visit->function->instructions[i]))
                return true;
    return false;
}

static const char *find_obstacle(const struct visit *visit, const struct gap *gap, bool is_after)
{
    bool is_at_end = gap->next == gap->block->end;
    if (is_after && gap->previous->is_terminator)
        return "nothing follows a branch or a return";
    /* At a block's end, what comes next is the start of the following one. */
    if (visit->is_exclusive[gap->next - visit->function->instructions])
        return "it would break an exclusive load and store";
    return obstacle_between(gap->previous, is_at_end ? NULL : gap->next);
}

static enum grapnel_status insert(struct visit *visit, const struct gap *gap, struct site *site)
{
    struct pass *pass = visit->pass;
    site_accept(&pass->job, site);
    visit->keeper = visit->keeper ? visit->keeper : keeper_find(&pass->job, pass->cpu, visit->function);
    struct site_code code = {visit->keeper, NULL, &visit->frames, visit->function->has_cfi ? gap->frame : NULL,
                             gap->next};
    TRY(keeper_find_record(&pass->job, &pass->records, site, &code.record));
    char assembly[LONGEST_SITE_CODE];
    struct text text = TEXT_IN(assembly);
    site_code_write(&code, &text);
    machine_insert(gap->block, gap->next, site->location, assembly);
    return GRAPNEL_OK;
}

static enum grapnel_status visit_side(struct visit *visit, const struct gap *gap, bool is_after)
{
    struct job *job = &visit->pass->job;
    LLVMValueRef function = visit->function->function;
    const struct machine_instruction *subject = is_after ? gap->previous : gap->next;
    FOR_EACH_RULE (rule, &job->rules) {
        const char *symbol = rule->is_after == is_after ? match(visit, rule, subject) : NULL;
        if (!symbol)
            continue;
        struct site site = {rule, function, symbol, subject->name, site_location(job, function, subject->location), 0};
        const char *obstacle = find_obstacle(visit, gap, is_after);
        if (obstacle)
            site_skip(job, &site, obstacle);
        else
            TRY(insert(visit, gap, &site));
    }
    return GRAPNEL_OK;
}

static enum grapnel_status visit_block(struct visit *visit, size_t index)
{
    const struct machine_block *block = &visit->function->blocks[index];
    struct frame frame = visit->frames.at_block[index];
    struct gap gap = {.block = block, .frame = &frame};
    for (gap.next = block->first; gap.next < block->end; gap.next++) {
        if (gap.next->kind == MACHINE_CODE) {
            if (gap.previous)
                TRY(visit_side(visit, &gap, true));
            TRY(visit_side(visit, &gap, false));
            gap.previous = gap.next;
        }
        frame_step(&visit->frames, &frame, gap.next);
    }
    return gap.previous ? visit_side(visit, &gap, true) : GRAPNEL_OK;
}

/* Only a function with locations shows what was inlined into it. */
static bool takes(void *state, LLVMValueRef function)
{
    struct pass *pass = state;
    if (pass->has_failed || !function_takes_calls(function))
        return false;
    FOR_EACH_RULE (rule, &pass->job.rules)
        if (rule_is_for_machine(rule) &&
            (LLVMGetSubprogram(function) || job_matches(&pass->job, &rule->scope, symbol_of(function))))
            return true;
    return false;
}

static bool wants(void *state, const char *opcode)
{
    struct pass *pass = state;
    FOR_EACH_RULE (rule, &pass->job.rules)
        if (rule_is_for_machine(rule) && rule_pattern_matches(&rule->target, opcode, opcode))
            return true;
    return false;
}

static void run(void *state, const struct machine_function *function)
{
    struct pass *pass = state;
    FOR_EACH_RULE (rule, &pass->job.rules)
        if (rule->place == PLACE_LISTED)
            opcodes_print(&pass->job, rule, function);
    CLEANUP(visit_free) struct visit visit = {.pass = pass, .function = function};
    if (!has_site(&visit))
        return;
    frames_follow(&visit.frames, pass->cpu, function);
    visit.is_exclusive = obstacles_find_exclusive(pass->cpu, function);
    for (size_t i = 0; i < function->block_count && !pass->has_failed; i++)
        pass->has_failed = visit_block(&visit, i) != GRAPNEL_OK;
    if (pass->has_failed)
        job_complain(&pass->job);
}

static void *begin(LLVMModuleRef module)
{
    LLVMValueRef note = NULL;
    if (LLVMGetNamedMetadataNumOperands(module, RULES_NOTE) != 1)
        return NULL;
    LLVMGetNamedMetadataOperands(module, RULES_NOTE, &note);
    struct settings settings = settings_from_environment();
    unsigned length = 0;
    settings.values[SETTING_RULES] = LLVMGetMDString(LLVMGetOperand(note, 0), &length);

    struct pass *pass = ENSURE(calloc(1, sizeof *pass));
    pass->cpu = machine_cpu_find(LLVMGetTarget(module));
    pass->has_failed = job_open(&pass->job, module, &settings) != GRAPNEL_OK;
    if (pass->has_failed)
        job_complain(&pass->job);
    return pass;
}

static void end(void *state)
{
    struct pass *pass = state;
    FOR_EACH_RULE (rule, &pass->job.rules)
        if (rule->place == PLACE_MACHINE && !pass->has_failed)
            sites_print_count(&pass->job, rule);
    job_close(&pass->job);
    table_free(&pass->verdicts, NULL);
    table_free(&pass->records, NULL);
    free(pass);
}

static bool is_for_lto(LLVMModuleRef module)
{
    static const char flag[] = "EnableSplitLTOUnit";
    return LLVMGetModuleFlag(module, flag, strlen(flag));
}

enum grapnel_status machine_schedule_rules(struct job *job)
{
    bool has_rules = false;
    bool has_scopes = false;
    FOR_EACH_RULE (rule, &job->rules) {
        if (!rule_is_for_machine(rule))
            continue;
        if (is_for_lto(job->module))
            return rule_refuse_deferred_code(rule, "-flto", &job->error);
        TRY(opcodes_check(job, rule));
        has_rules = true;
        has_scopes |= rule->scope.text != NULL;
    }
    if (!has_rules)
        return GRAPNEL_OK;
    FOR_EACH_FUNCTION (function, job->module)
        if (has_scopes)
            llvm_record_symbol(function);

    const char *rules = job->settings.values[SETTING_RULES] ? job->settings.values[SETTING_RULES] : "";
    LLVMMetadataRef text = LLVMMDStringInContext2(job->context, rules, strlen(rules));
    LLVMAddNamedMetadataOperand(job->module, RULES_NOTE,
                                LLVMMetadataAsValue(job->context, LLVMMDNodeInContext2(job->context, &text, 1)));
    static const struct machine_pass pass = {begin, takes, wants, run, end};
    machine_pass_install(&pass);
    return GRAPNEL_OK;
}
