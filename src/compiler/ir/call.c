#include "compiler/ir/call.h"

#include "compiler/ir/numbering.h"
#include "compiler/pass/attributes.h"
#include "compiler/pass/callee.h"
#include "compiler/rules/sense.h"
#include "core/base/error.h"

/* A value, and the parameter or result whose attributes say whether it has a sign; `holder` may be NULL. */
struct passed {
    LLVMValueRef value, holder;
    LLVMAttributeIndex index;
};

static bool is_at_boundary(const struct ir_site *at)
{
    return at->site.rule->place == PLACE_ENTRY || at->site.rule->place == PLACE_EXIT;
}

static enum grapnel_status find_numbered(struct job *job, const struct ir_site *at,
                                         const struct rule_argument *argument, struct passed *passed)
{
    unsigned place = (unsigned)argument->number;
    LLVMValueRef holder = is_at_boundary(at) ? at->site.function : as_call(at->instruction);
    if (!holder) {
        if (argument->number < LLVMGetNumOperands(at->instruction))
            passed->value = LLVMGetOperand(at->instruction, place);
        return GRAPNEL_OK;
    }
    const char *doubt = numbering_find(job, holder, (unsigned)argument->number, &place);
    if (doubt)
        return RULE_FAIL(&job->error, at->site.rule, argument->column, "cannot tell which value ", argument->text,
                         " is in ", site_describe(job, &at->site), ": ", doubt);
    if (place < numbering_count(holder))
        *passed = (struct passed){numbering_value(holder, place), holder, PARAMETER(place)};
    return GRAPNEL_OK;
}

static struct passed find_result(const struct ir_site *at)
{
    LLVMValueRef holder = is_at_boundary(at) ? at->site.function : as_call(at->instruction);
    bool is_thrown = is_at_boundary(at) && !LLVMIsAReturnInst(at->instruction);
    if (holder && has_result_pointer(holder)) {
        LLVMValueRef pointer = numbering_value(holder, 0);
        return (struct passed){.value = is_thrown ? LLVMConstNull(LLVMTypeOf(pointer)) : pointer};
    }
    if (!is_at_boundary(at))
        return (struct passed){at->instruction, holder, LLVMAttributeReturnIndex};
    LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(holder));
    if (LLVMGetTypeKind(type) == LLVMVoidTypeKind)
        return (struct passed){0};
    return (struct passed){is_thrown ? LLVMConstNull(type) : LLVMGetOperand(at->instruction, 0), holder,
                           LLVMAttributeReturnIndex};
}

static bool can_be_passed(LLVMValueRef value)
{
    LLVMTypeKind kind = value ? LLVMGetTypeKind(LLVMTypeOf(value)) : LLVMVoidTypeKind;
    return kind != LLVMVoidTypeKind && kind != LLVMLabelTypeKind && kind != LLVMMetadataTypeKind &&
           kind != LLVMTokenTypeKind;
}

static enum grapnel_status find_value(struct job *job, const struct ir_site *at, const struct rule_argument *argument,
                                      struct passed *passed)
{
    const struct rule *rule = at->site.rule;
    *passed = (struct passed){.value = site_constant(job, &at->site, argument)};
    if (argument->kind == ARGUMENT_CALLEE)
        passed->value = job_string(job, at->called);
    if (argument->kind == ARGUMENT_ADDRESS)
        passed->value = LLVMGetOperand(at->instruction, rule->opcode->address_operand);
    if (argument->kind == ARGUMENT_RESULT)
        *passed = find_result(at);
    if (argument->kind == ARGUMENT_NUMBERED)
        TRY(find_numbered(job, at, argument, passed));
    if (can_be_passed(passed->value))
        return GRAPNEL_OK;
    return RULE_FAIL(&job->error, rule, argument->column, "there is no ", argument->text,
                     at->site.subject ? " for " : "", at->site.subject ? at->site.subject : "", " in ",
                     site_describe(job, &at->site), "\n", "narrow the rule's patterns to the places that have it");
}

static unsigned integer_bits(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 0;
}

/* RISC-V extends the sign of every 32-bit integer. A narrower one is unsigned unless something says otherwise. */
static bool is_signed(const struct passed *passed)
{
    return integer_bits(passed->value) == 32 ||
           (passed->holder && attribute_is_set(passed->holder, passed->index, "signext"));
}

/* C's default promotions. */
static LLVMValueRef promote(struct job *job, const struct passed *passed)
{
    unsigned bits = integer_bits(passed->value);
    if (bits && bits < 32)
        return LLVMBuildIntCast2(job->builder, passed->value, job->int_type, is_signed(passed), "");
    if (LLVMGetTypeKind(LLVMTypeOf(passed->value)) == LLVMFloatTypeKind)
        return LLVMBuildFPExt(job->builder, passed->value, LLVMDoubleTypeInContext(job->context), "");
    return passed->value;
}

static bool has_known_sign(const struct passed *passed)
{
    return passed->holder && (attribute_is_set(passed->holder, passed->index, "signext") ||
                              attribute_is_set(passed->holder, passed->index, "zeroext"));
}

/* A char or short of the source, whose sign AArch64's ABI has no need to record. */
static bool has_lost_sign(const struct passed *passed)
{
    unsigned bits = integer_bits(passed->value);
    return passed->holder && (bits == 8 || bits == 16) && !has_known_sign(passed) &&
           !LLVMIsAIntrinsicInst(passed->holder);
}

/* Only where the value cannot change. The IR gives no sign to an int, nor to every narrower integer. */
static void widen(struct job *job, struct passed *passed, LLVMTypeRef wanted)
{
    unsigned bits = integer_bits(passed->value);
    bool is_wider = LLVMGetTypeKind(wanted) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(wanted) > bits;
    if (is_wider && (bits == 1 || (bits && bits < 32 && has_known_sign(passed))))
        passed->value = LLVMBuildIntCast2(job->builder, passed->value, wanted, is_signed(passed), "");
    if (LLVMGetTypeKind(wanted) == LLVMDoubleTypeKind &&
        LLVMGetTypeKind(LLVMTypeOf(passed->value)) == LLVMFloatTypeKind)
        passed->value = LLVMBuildFPExt(job->builder, passed->value, wanted, "");
}

static void build(struct job *job, LLVMValueRef callee, struct passed *passed, unsigned count)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(callee);
    unsigned fixed = LLVMCountParamTypes(type);
    LLVMTypeRef types[MOST_ARGUMENTS];
    LLVMValueRef values[MOST_ARGUMENTS];
    LLVMGetParamTypes(type, types);
    for (unsigned i = 0; i < count; i++) {
        values[i] = i >= fixed ? promote(job, &passed[i])
                    : LLVMTypeOf(passed[i].value) == types[i]
                        ? passed[i].value
                        : LLVMBuildPointerCast(job->builder, passed[i].value, types[i], "");
        passed[i].value = values[i];
    }
    LLVMValueRef call = LLVMBuildCall2(job->builder, type, callee, values, count, "");
    bool is_function = LLVMIsAFunction(callee);
    if (is_function)
        LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee));
    for (unsigned i = 0; i < count; i++) {
        bool is_declared = is_function && i < fixed;
        bool has_sign = (is_declared && attribute_is_set(callee, PARAMETER(i), "signext")) || is_signed(&passed[i]);
        has_sign &= !(is_declared && attribute_is_set(callee, PARAMETER(i), "zeroext"));
        if (integer_bits(values[i]) && integer_bits(values[i]) <= 32)
            attribute_set(call, PARAMETER(i), has_sign ? "signext" : "zeroext", 0);
    }
    attribute_set(call, WHOLE_FUNCTION, "nounwind", 0);
    /* Inlined, the callee's body would be within reach of the machine rules. */
    if (rule_set_has(&job->rules, PLACE_MACHINE))
        attribute_set(call, WHOLE_FUNCTION, "noinline", 0);
}

enum grapnel_status call_insert(struct job *job, struct ir_site *at)
{
    const struct rule *rule = at->site.rule;
    site_accept(job, &at->site);
    struct passed passed[MOST_ARGUMENTS];
    LLVMTypeRef types[MOST_ARGUMENTS];
    unsigned count = rule->argument_count;
    for (unsigned i = 0; i < count; i++) {
        TRY(find_value(job, at, &rule->arguments[i], &passed[i]));
        types[i] = LLVMTypeOf(passed[i].value);
    }
    LLVMValueRef callee = NULL;
    TRY(callee_find_typed(job, &at->site, types, &callee));
    LLVMPositionBuilderBefore(job->builder, at->point);
    LLVMSetCurrentDebugLocation2(job->builder, at->site.location);
    for (unsigned i = 0; callee && i < count && i < LLVMCountParams(callee); i++) {
        widen(job, &passed[i], LLVMTypeOf(LLVMGetParam(callee, i)));
        types[i] = LLVMTypeOf(passed[i].value);
    }
    TRY(callee_find(job, &at->site, types, &callee));
    for (unsigned i = LLVMCountParamTypes(LLVMGlobalGetValueType(callee)); i < count; i++)
        if (has_lost_sign(&passed[i]))
            return RULE_FAIL(&job->error, rule, rule->arguments[i].column, "cannot tell whether ",
                             rule->arguments[i].text, " has a sign in ", site_describe(job, &at->site), "\n",
                             "pass it to a callee that takes a char or a short there");
    build(job, callee, passed, count);
    return GRAPNEL_OK;
}
