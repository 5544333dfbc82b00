#include "compiler/ir/marks.h"

#include "compiler/ir/boundaries.h"
#include "compiler/ir/coroutines.h"
#include "compiler/ir/effects.h"
#include "compiler/pass/attributes.h"
#include "compiler/pass/callee.h"
#include "core/base/macros.h"
#include "core/layout/time_mark.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* Of struct time_mark. */
enum {
    NAME_FIELD = 2
};

/* The name is a distance from its own field, so that the loader has nothing to relocate. */
static LLVMValueRef add_record(struct job *job, const char *symbol)
{
    LLVMValueRef text = LLVMConstStringInContext(job->context, symbol, (unsigned)strlen(symbol), false);
    LLVMValueRef name = job_private_global(job, "grapnel.name", text, true);
    LLVMSetAlignment(name, 1);
    LLVMValueRef zero = LLVMConstNull(job->int_type);
    LLVMValueRef fields[] = {LLVMConstNull(job->pointer_type), zero, zero};
    LLVMValueRef empty = LLVMConstStructInContext(job->context, fields, LENGTH_OF(fields), false);
    LLVMValueRef record = job_private_global(job, "grapnel.mark", empty, false);

    LLVMTypeRef address = LLVMInt64TypeInContext(job->context);
    LLVMValueRef path[] = {zero, LLVMConstInt(job->int_type, NAME_FIELD, false)};
    LLVMValueRef field = LLVMConstInBoundsGEP2(LLVMTypeOf(empty), record, path, LENGTH_OF(path));
    LLVMValueRef distance = LLVMConstSub(LLVMConstPtrToInt(name, address), LLVMConstPtrToInt(field, address));
    fields[NAME_FIELD] = LLVMConstTrunc(distance, job->int_type);
    LLVMSetInitializer(record, LLVMConstStructInContext(job->context, fields, LENGTH_OF(fields), false));
    LLVMSetExternallyInitialized(record, true);
    LLVMSetSection(record, TIME_MARK_SECTION);
    LLVMSetAlignment(record, _Alignof(struct time_mark));
    return LLVMConstPointerCast(record, job->pointer_type);
}

/* if (record->hook) record->hook(record, is_exit). The inliner spreads it, at -O0 too. */
static LLVMValueRef add_caller(struct job *job)
{
    LLVMTypeRef parameters[] = {job->pointer_type, job->int_type};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(job->context), parameters, LENGTH_OF(parameters), false);
    LLVMValueRef caller = LLVMAddFunction(job->module, HOOK_CALLER, type);
    LLVMSetLinkage(caller, LLVMInternalLinkage);
    attribute_set(caller, WHOLE_FUNCTION, "alwaysinline", 0);
    attribute_set(caller, WHOLE_FUNCTION, "nounwind", 0);
    function_spare(caller);
    LLVMBasicBlockRef test = LLVMAppendBasicBlockInContext(job->context, caller, "");
    LLVMBasicBlockRef hooked = LLVMAppendBasicBlockInContext(job->context, caller, "");
    LLVMBasicBlockRef done = LLVMAppendBasicBlockInContext(job->context, caller, "");
    LLVMValueRef arguments[] = {LLVMGetParam(caller, 0), LLVMGetParam(caller, 1)};

    LLVMBuilderRef builder = job->builder;
    LLVMPositionBuilderAtEnd(builder, test);
    LLVMSetCurrentDebugLocation2(builder, NULL);
    LLVMTypeRef hook_type = LLVMPointerType(type, 0);
    LLVMValueRef field = LLVMBuildPointerCast(builder, arguments[0], LLVMPointerType(hook_type, 0), "");
    LLVMValueRef hook = LLVMBuildLoad2(builder, hook_type, field, "hook");
    LLVMSetVolatile(hook, true);
    LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, hook, ""), done, hooked);

    LLVMPositionBuilderAtEnd(builder, hooked);
    LLVMValueRef call = LLVMBuildCall2(builder, type, hook, arguments, LENGTH_OF(arguments), "");
    attribute_set(call, WHOLE_FUNCTION, "nounwind", 0);
    llvm_forbid_tail_call(call);
    LLVMBuildBr(builder, done);
    LLVMPositionBuilderAtEnd(builder, done);
    LLVMBuildRetVoid(builder);
    return caller;
}

static void call_hook(struct job *job, LLVMValueRef caller, LLVMValueRef record, bool is_exit, LLVMValueRef point)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(point));
    LLVMValueRef arguments[] = {record, LLVMConstInt(job->int_type, is_exit, false)};
    LLVMPositionBuilderBefore(job->builder, point);
    LLVMSetCurrentDebugLocation2(job->builder,
                                 site_location(job, function, is_exit ? LLVMInstructionGetDebugLoc(point) : NULL));
    LLVMBuildCall2(job->builder, LLVMGlobalGetValueType(caller), caller, arguments, LENGTH_OF(arguments), "");
}

static bool is_timed(struct job *job, LLVMValueRef function)
{
    bool matches = false;
    FOR_EACH_RULE (rule, &job->rules) {
        if (rule->place != PLACE_TIMED || !job_matches(job, &rule->scope, symbol_of(function)))
            continue;
        site_accept(job, &(struct site){.rule = rule,
                                        .function = function,
                                        .symbol = symbol_of(function),
                                        .location = site_location(job, function, NULL)});
        matches = true;
    }
    return matches;
}

void marks_insert(struct job *job)
{
    LLVMValueRef caller = NULL;
    FOR_EACH_FUNCTION (function, job->module) {
        if (!function_takes_calls(function) || coroutine_is_helper(function) || !is_timed(job, function))
            continue;
        caller = caller ? caller : add_caller(job);
        LLVMValueRef record = add_record(job, symbol_of(function));
        call_hook(job, caller, record, false, entry_point(function));
        CLEANUP(instructions_free) struct instructions exits = {0};
        exits_gather(job, function, &exits);
        VECTOR_FOR_EACH (leaving, &exits.list)
            call_hook(job, caller, record, true, point_before(*leaving));
        effects_forget(function);
    }
    FOR_EACH_RULE (rule, &job->rules)
        if (rule->place == PLACE_TIMED)
            sites_print_count(job, rule);
}
