#include "compiler/ir/apply.h"

#include "compiler/ir/boundaries.h"
#include "compiler/ir/call.h"
#include "compiler/ir/coroutines.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/marks.h"
#include "compiler/pass/callee.h"
#include "compiler/pass/source_names.h"
#include "compiler/rules/sense.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

struct visit {
    struct job *job;
    LLVMValueRef function;
    VECTOR(struct rule *) rules; /* those whose `in` takes the function */
    unsigned places;             /* a bit for each of their places */
    bool has_inserted;
};

static void visit_free(struct visit *visit)
{
    free(visit->rules.items);
}

static enum grapnel_status insert(struct visit *visit, struct rule *rule, struct ir_site at)
{
    at.site.rule = rule;
    at.site.function = visit->function;
    at.site.symbol = symbol_of(visit->function);
    LLVMMetadataRef own = at.instruction ? LLVMInstructionGetDebugLoc(at.instruction) : NULL;
    at.site.location = site_location(visit->job, visit->function, own);
    if (!at.point) {
        site_skip(visit->job, &at.site, "nothing can follow a musttail call");
        return GRAPNEL_OK;
    }
    visit->has_inserted = true;
    return call_insert(visit->job, &at);
}

/* The symbol that a call rule sees: empty for an indirect call, and NULL for what is no call in the source. */
static const char *called_symbol(const struct job *job, LLVMValueRef call)
{
    static const char *const lowered[] = {"memcpy", "memmove", "memset"};
    LLVMValueRef global = llvm_called_global(call);
    if (!global)
        return LLVMIsAInlineAsm(LLVMGetCalledValue(call)) ? NULL : "";
    const char *intrinsic = text_after(symbol_of(global), "llvm.");
    /* The optimiser puts these in the place of the library's. */
    for (size_t i = 0; intrinsic && job->settings.values[SETTING_LATE] && i < LENGTH_OF(lowered); i++)
        if (text_after(intrinsic, lowered[i]))
            return lowered[i];
    return intrinsic ? NULL : symbol_of(global);
}

/* Such a note to the compiler must not make -g or -O2 change what a rule matches. */
static bool is_annotation(LLVMValueRef call)
{
    LLVMValueRef global = llvm_called_global(call);
    const char *name = global ? symbol_of(global) : "";
    return text_after(name, "llvm.dbg.") || text_after(name, "llvm.lifetime.") || text_after(name, HOOK_CALLER);
}

static const char *called_name(struct job *job, LLVMValueRef call, const char *symbol)
{
    LLVMValueRef global = llvm_called_global(call);
    return global ? job_demangle(job, symbol ? symbol : symbol_of(global)) : symbol ? "(indirect)" : "(asm)";
}

/* The call of a wrapper has counted already, so the one inside it answers only to a symbol of its own. */
static bool matches_call(const struct visit *visit, const struct rule *rule, const char *symbol)
{
    if (!symbol || !job_matches(visit->job, &rule->target, symbol))
        return false;
    const char *outer = symbol_of(visit->function);
    return !is_library_wrapper(visit->function) ||
           strcmp(job_demangle(visit->job, outer), job_demangle(visit->job, symbol)) != 0 ||
           !job_matches(visit->job, &rule->target, outer);
}

static enum grapnel_status visit_instruction(struct visit *visit, LLVMValueRef instruction)
{
    bool is_call = as_call(instruction);
    if (is_call && is_annotation(instruction))
        return GRAPNEL_OK;
    const char *symbol = is_call ? called_symbol(visit->job, instruction) : NULL;
    LLVMValueRef after = NULL; /* found once, so that the calls stand in the order of their rules */
    VECTOR_FOR_EACH (each, &visit->rules) {
        struct rule *rule = *each;
        bool matches = rule->place == PLACE_CALL
                           ? matches_call(visit, rule, symbol)
                           : rule->opcode && !strcmp(rule->opcode->name, llvm_opcode_name(instruction));
        if (!matches)
            continue;
        if (rule->is_after && !after && !llvm_is_musttail(instruction))
            after = past_allocas(llvm_point_after(instruction));
        struct ir_site at = {.instruction = instruction, .point = rule->is_after ? after : point_before(instruction)};
        at.called = is_call ? called_name(visit->job, instruction, symbol) : NULL;
        at.site.subject = rule->opcode ? rule->opcode->name : at.called;
        TRY(insert(visit, rule, at));
    }
    return GRAPNEL_OK;
}

static enum grapnel_status visit_body(struct visit *visit)
{
    CLEANUP(instructions_free) struct instructions originals = {0};
    bool wants_all = visit->places & 1U << PLACE_INSTRUCTION;
    FOR_EACH_BLOCK (block, visit->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if ((wants_all || as_call(instruction)) && !coroutine_is_plumbing(instruction))
                ENSURE(VECTOR_ADD(&originals.list, instruction));
    VECTOR_FOR_EACH (instruction, &originals.list)
        TRY(visit_instruction(visit, *instruction));
    return GRAPNEL_OK;
}

static enum grapnel_status visit_boundary(struct visit *visit, enum rule_place place, LLVMValueRef leaving)
{
    LLVMValueRef point = leaving ? point_before(leaving) : entry_point(visit->function);
    VECTOR_FOR_EACH (rule, &visit->rules) {
        if ((*rule)->place != place)
            continue;
        bool lacks_result = leaving && point != leaving && rule_passes(*rule, ARGUMENT_RESULT);
        TRY(insert(visit, *rule, (struct ir_site){.instruction = leaving, .point = lacks_result ? NULL : point}));
    }
    return GRAPNEL_OK;
}

/* The body first, so that its rules do not see what the others add. */
static enum grapnel_status visit_function(struct visit *visit)
{
    if (visit->places & (1U << PLACE_CALL | 1U << PLACE_INSTRUCTION))
        TRY(visit_body(visit));
    if (coroutine_is_helper(visit->function))
        return GRAPNEL_OK;
    TRY(visit_boundary(visit, PLACE_ENTRY, NULL));
    CLEANUP(instructions_free) struct instructions exits = {0};
    if (visit->places & 1U << PLACE_EXIT)
        exits_gather(visit->job, visit->function, &exits);
    VECTOR_FOR_EACH (leaving, &exits.list)
        TRY(visit_boundary(visit, PLACE_EXIT, *leaving));
    return GRAPNEL_OK;
}

static bool is_for_ir(const struct rule *rule)
{
    return rule->callee && rule->place != PLACE_MACHINE;
}

enum grapnel_status ir_apply_rules(struct job *job)
{
    bool has_inserted = false;
    FOR_EACH_FUNCTION (function, job->module) {
        if (!function_takes_calls(function))
            continue;
        CLEANUP(visit_free) struct visit visit = {.job = job, .function = function};
        FOR_EACH_RULE (rule, &job->rules) {
            if (is_for_ir(rule) && job_matches(job, &rule->scope, symbol_of(function))) {
                ENSURE(VECTOR_ADD(&visit.rules, rule));
                visit.places |= 1U << rule->place;
            }
        }
        TRY(visit_function(&visit));
        if (visit.has_inserted)
            effects_forget(function);
        has_inserted |= visit.has_inserted;
    }
    /* What the optimiser found has spread to the callers. */
    FOR_EACH_FUNCTION (function, job->module)
        if (has_inserted && job->settings.values[SETTING_LATE] && !LLVMIsDeclaration(function))
            effects_forget(function);
    FOR_EACH_RULE (rule, &job->rules)
        if (is_for_ir(rule))
            sites_print_count(job, rule);
    return GRAPNEL_OK;
}
