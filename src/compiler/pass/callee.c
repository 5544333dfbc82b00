#include "compiler/pass/callee.h"

#include "compiler/pass/attributes.h"
#include "compiler/pass/prototypes.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <llvm-c/Comdat.h>
#include <string.h>

#define SPARED "grapnel-spared"
/* On a declaration that was made up from a site's arguments. Holds that site's description. */
#define GUESSED "grapnel-guessed"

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

static const char *guessed_at(LLVMValueRef callee)
{
    return LLVMIsAFunction(callee) ? attribute_text(callee, WHOLE_FUNCTION, GUESSED) : NULL;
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
    if (site && guessed_at(callee))
        return RULE_FAIL(&job->error, rule, rule->callee_column, rule->callee, " gets ",
                         list_types(job, declared, count), " in ", guessed_at(callee), ", but ",
                         list_types(job, types, rule->argument_count), " in ", site_describe(job, site), "\n",
                         "use one callee for each type, or give its source to --with");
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

enum grapnel_status callee_find_typed(struct job *job, const struct site *site, LLVMTypeRef *types,
                                      LLVMValueRef *callee)
{
    LLVMValueRef global = find_global(job, site->rule->callee);
    if (!global)
        return prototype_declare(job, site, types, callee);
    *callee = guessed_at(global) ? NULL : LLVMIsAFunction(global);
    return GRAPNEL_OK;
}

enum grapnel_status callee_find(struct job *job, const struct site *site, LLVMTypeRef *types, LLVMValueRef *callee)
{
    const struct rule *rule = site->rule;
    if (!(*callee = find_global(job, rule->callee)))
        TRY(prototype_declare(job, site, types, callee));
    if (*callee)
        return check_types(job, rule, *callee, types, site);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(job->context), types, rule->argument_count, false);
    *callee = LLVMAddFunction(job->module, rule->callee, type);
    attribute_set_text(*callee, WHOLE_FUNCTION, GUESSED, site_describe(job, site));
    return GRAPNEL_OK;
}

static bool is_spared(LLVMValueRef function)
{
    return attribute_text(function, WHOLE_FUNCTION, SPARED);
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

void function_spare(LLVMValueRef function)
{
    attribute_set_text(function, WHOLE_FUNCTION, SPARED, "");
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            LLVMValueRef helper = as_call(instruction) ? LLVMIsAFunction(llvm_called_global(instruction)) : NULL;
            bool is_local = helper && (LLVMGetLinkage(helper) == LLVMInternalLinkage || is_shared_copy(helper));
            if (is_local && !is_spared(helper) && serves_only_spared(helper)) {
                make_private_copy(helper);
                function_spare(helper);
            }
        }
    }
}

void callees_spare(struct job *job)
{
    for (LLVMValueRef ifunc = LLVMGetFirstGlobalIFunc(job->module); ifunc; ifunc = LLVMGetNextGlobalIFunc(ifunc)) {
        LLVMValueRef resolver = LLVMGetGlobalIFuncResolver(ifunc);
        resolver = LLVMIsAConstantExpr(resolver) ? LLVMGetOperand(resolver, 0) : resolver;
        if (LLVMIsAFunction(resolver))
            function_spare(resolver);
    }
    FOR_EACH_RULE (rule, &job->rules) {
        LLVMValueRef callee = rule->callee ? LLVMGetNamedFunction(job->module, rule->callee) : NULL;
        if (!callee || LLVMIsDeclaration(callee))
            continue;
        function_spare(callee);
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
    FOR_EACH_RULE (rule, &job->rules) {
        LLVMValueRef callee = rule->callee ? LLVMGetNamedFunction(job->module, rule->callee) : NULL;
        if (callee && job->settings.values[SETTING_DESCRIBE])
            prototype_print(callee);
        else if (callee && !LLVMIsDeclaration(callee))
            prototype_pledge(job, callee);
    }
    return GRAPNEL_OK;
}
