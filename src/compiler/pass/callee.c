#include "compiler/pass/callee.h"

#include "compiler/pass/attributes.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <llvm-c/Comdat.h>
#include <string.h>

#define SPARED "grapnel-spared"

static bool is_pointer(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind;
}

static void add_type(struct text *text, LLVMTypeRef type)
{
    static const char *const integers[] = {[1] = "bool", [8] = "char", [16] = "short", [32] = "int", [64] = "long"};
    unsigned bits = type && LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 0;
    const char *plain = !type ? "any" : is_pointer(type) ? "pointer" : bits <= 64 ? integers[bits] : NULL;
    char *printed = plain ? NULL : LLVMPrintTypeToString(type);
    text_add(text, plain ? plain : printed);
    LLVMDisposeMessage(printed);
}

static const char *list_types(struct job *job, LLVMTypeRef *types, unsigned count)
{
    char list[96];
    struct text text = TEXT_IN(list);
    for (unsigned i = 0; i < count; i++) {
        text_add(&text, i ? ", " : "");
        add_type(&text, types[i]);
    }
    return ENSURE(arena_print(&job->arena, "(%s)", list));
}

static LLVMValueRef find_global(const struct job *job, const char *name)
{
    LLVMValueRef global = LLVMGetNamedFunction(job->module, name);
    global = global ? global : LLVMGetNamedGlobalAlias(job->module, name, strlen(name));
    global = global ? global : LLVMGetNamedGlobalIFunc(job->module, name, strlen(name));
    return global ? global : LLVMGetNamedGlobal(job->module, name);
}

/* A NULL in `types` agrees with anything. What the callee returns is ignored. */
static enum grapnel_status check_types(struct job *job, const struct rule *rule, LLVMValueRef callee,
                                       LLVMTypeRef *types, const struct site *site)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(callee);
    if (LLVMGetTypeKind(type) != LLVMFunctionTypeKind)
        return RULE_FAIL(&job->error, rule, rule->callee_column, rule->callee, " is a variable in ",
                         job_source_name(job), "\n", "name a function");
    unsigned count = LLVMCountParamTypes(type);
    struct arena before = job->arena;
    LLVMTypeRef *declared = ENSURE(arena_allocate(&job->arena, (count + 1) * sizeof(LLVMTypeRef)));
    LLVMGetParamTypes(type, declared);
    bool agrees = LLVMIsFunctionVarArg(type) ? count <= rule->argument_count : count == rule->argument_count;
    for (unsigned i = 0; i < count && agrees; i++) {
        bool is_struct = LLVMIsAFunction(callee) && (attribute_is_set(callee, PARAMETER(i), "sret") ||
                                                     attribute_is_set(callee, PARAMETER(i), "byval"));
        agrees =
            !is_struct && (!types[i] || types[i] == declared[i] || (is_pointer(types[i]) && is_pointer(declared[i])));
    }
    if (agrees) {
        arena_rewind(&job->arena, before);
        return GRAPNEL_OK;
    }
    return RULE_FAIL(
        &job->error, rule, rule->callee_column, rule->callee, " is already declared with another type: it takes ",
        list_types(job, declared, count), ", but gets ", list_types(job, types, rule->argument_count), " in ",
        site ? site_describe(job, site) : job_source_name(job), "\n", "make them agree, with one callee for each type");
}

enum grapnel_status callee_check(struct job *job, const struct rule *rule)
{
    LLVMTypeRef types[MOST_ARGUMENTS] = {0};
    for (unsigned i = 0; i < rule->argument_count; i++) {
        enum argument_kind kind = rule->arguments[i].kind;
        if (kind == ARGUMENT_INTEGER || kind == ARGUMENT_LINE || kind == ARGUMENT_SITE)
            types[i] = job->int_type;
        else if (kind != ARGUMENT_RESULT && kind != ARGUMENT_NUMBERED)
            types[i] = job->pointer_type;
    }
    LLVMValueRef callee = find_global(job, rule->callee);
    return callee ? check_types(job, rule, callee, types, NULL) : GRAPNEL_OK;
}

enum grapnel_status callee_find(struct job *job, const struct site *site, LLVMTypeRef *types, LLVMValueRef *callee)
{
    const struct rule *rule = site->rule;
    if ((*callee = find_global(job, rule->callee)))
        return check_types(job, rule, *callee, types, site);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(job->context), types, rule->argument_count, false);
    *callee = LLVMAddFunction(job->module, rule->callee, type);
    return GRAPNEL_OK;
}

static bool is_spared(LLVMValueRef function)
{
    return LLVMGetStringAttributeAtIndex(function, WHOLE_FUNCTION, SPARED, strlen(SPARED));
}

bool function_takes_calls(LLVMValueRef function)
{
    return !LLVMIsDeclaration(function) && !is_spared(function) &&
           !attribute_is_set(function, WHOLE_FUNCTION, "naked") &&
           !attribute_is_set(function, WHOLE_FUNCTION, "disable_sanitizer_instrumentation");
}

/* An inline function of C++, of which the linker keeps one file's copy. */
static bool is_shared_copy(LLVMValueRef function)
{
    return LLVMGetLinkage(function) == LLVMLinkOnceODRLinkage;
}

static void make_private_copy(LLVMValueRef function)
{
    LLVMSetComdat(function, NULL);
    LLVMSetLinkage(function, LLVMInternalLinkage);
}

static bool serves_only_spared(LLVMValueRef function)
{
    FOR_EACH_USE (use, function) {
        LLVMValueRef user = LLVMIsAInstruction(LLVMGetUser(use));
        LLVMValueRef holder = user ? LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)) : NULL;
        if (!holder || (holder != function && !is_spared(holder)))
            return false;
    }
    return true;
}

void function_spare(struct job *job, LLVMValueRef function)
{
    LLVMAddAttributeAtIndex(function, WHOLE_FUNCTION,
                            LLVMCreateStringAttribute(job->context, SPARED, strlen(SPARED), "", 0));
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            bool calls = LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction);
            LLVMValueRef helper = calls ? LLVMIsAFunction(llvm_called_global(instruction)) : NULL;
            bool is_local = helper && (LLVMGetLinkage(helper) == LLVMInternalLinkage || is_shared_copy(helper));
            if (is_local && !is_spared(helper) && serves_only_spared(helper)) {
                make_private_copy(helper);
                function_spare(job, helper);
            }
        }
    }
}

void callees_spare(struct job *job)
{
    FOR_EACH_RULE (rule, &job->rules) {
        LLVMValueRef callee = rule->callee ? LLVMGetNamedFunction(job->module, rule->callee) : NULL;
        if (!callee || LLVMIsDeclaration(callee))
            continue;
        function_spare(job, callee);
        /* Its calls come when the optimiser has finished with it. */
        if (rule->place == PLACE_MACHINE || job->settings.values[SETTING_LATE])
            llvm_keep(callee);
    }
}

enum grapnel_status callees_isolate(struct job *job)
{
    FOR_EACH_FUNCTION (function, job->module) {
        if (LLVMIsDeclaration(function))
            continue;
        /* Otherwise the callees might get the program's instrumented copy, and call themselves for ever. */
        if (is_shared_copy(function))
            make_private_copy(function);
        const char *name = job_demangle(job, symbol_of(function));
        FOR_EACH_RULE (rule, &job->rules)
            if (rule->callee && !strcmp(name, rule->callee) && !find_global(job, name))
                return RULE_FAIL(&job->error, rule, rule->callee_column, name, " is a C++ function in ",
                                 job_source_name(job), "\n", "declare it extern \"C\"");
    }
    return GRAPNEL_OK;
}
