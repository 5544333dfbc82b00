#include "compiler/machine/keeper.h"

#include "compiler/pass/attributes.h"
#include "compiler/pass/callee.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"

#include <llvm-c/Comdat.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <string.h>

/* As inline assembly, in which $ is special. */
static char *keeper_text(struct job *job, const struct machine_cpu *cpu, unsigned features)
{
    size_t capacity = 2 * strlen(cpu->keeper) + 1;
    struct text text = text_in(ENSURE(arena_allocate(&job->arena, capacity)), capacity);
    for (const char *at = cpu->keeper; *at; at++) {
        const char *number = text_after(at, "has_");
        if (number) {
            text_add_number(&text, features >> (*number - '0') & 1, 10);
            at = number;
        } else {
            text_add_bytes(&text, *at == '$' ? "$$" : at, *at == '$' ? 2 : 1);
        }
    }
    return text.data;
}

static void copy_attribute(LLVMValueRef from, LLVMValueRef to, const char *name)
{
    LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(from, WHOLE_FUNCTION, name, (unsigned)strlen(name));
    if (attribute)
        LLVMAddAttributeAtIndex(to, WHOLE_FUNCTION, attribute);
}

static LLVMValueRef add_keeper(struct job *job, const char *name, char *text, LLVMValueRef user)
{
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(job->context), NULL, 0, false);
    LLVMValueRef keeper = LLVMAddFunction(job->module, name, type);
    LLVMSetLinkage(keeper, LLVMLinkOnceODRLinkage);
    LLVMSetVisibility(keeper, LLVMHiddenVisibility);
    LLVMSetComdat(keeper, LLVMGetOrInsertComdat(job->module, name));
    const uint64_t asynchronous_tables = LLVM_VERSION_MAJOR > 14 ? 2 : 0;
    attribute_set(keeper, WHOLE_FUNCTION, "uwtable", asynchronous_tables);
    attribute_set(keeper, WHOLE_FUNCTION, "naked", 0);
    attribute_set(keeper, WHOLE_FUNCTION, "noinline", 0);
    copy_attribute(user, keeper, "target-cpu");
    copy_attribute(user, keeper, "target-features");

    LLVMPositionBuilderAtEnd(job->builder, LLVMAppendBasicBlockInContext(job->context, keeper, ""));
    LLVMValueRef body = LLVMGetInlineAsm(type, text, strlen(text), "", 0, true, false, LLVMInlineAsmDialectATT, false);
    LLVMBuildCall2(job->builder, type, body, NULL, 0, "");
    LLVMBuildUnreachable(job->builder);
    return keeper;
}

const char *keeper_find(struct job *job, const struct machine_cpu *cpu, const struct machine_function *function)
{
    unsigned features = 0;
    for (unsigned i = 0; cpu->features[i]; i++)
        features |= (unsigned)machine_has_feature(function, cpu->features[i]) << i;
    char name[32];
    snprintf(name, sizeof name, "__grapnel_keep_%u", features);
    LLVMValueRef keeper = LLVMGetNamedFunction(job->module, name);
    return symbol_of(keeper ? keeper : add_keeper(job, name, keeper_text(job, cpu, features), function->function));
}

enum grapnel_status keeper_find_record(struct job *job, struct table *records, const struct site *site,
                                       const char **symbol)
{
    LLVMTypeRef word = LLVMInt64TypeInContext(job->context);
    LLVMValueRef words[1 + MOST_MACHINE_ARGUMENTS];
    LLVMTypeRef types[MOST_MACHINE_ARGUMENTS];
    for (unsigned i = 0; i < MOST_MACHINE_ARGUMENTS; i++) {
        const struct rule *rule = site->rule;
        LLVMValueRef value =
            i < rule->argument_count ? site_constant(job, site, &rule->arguments[i]) : LLVMConstNull(word);
        types[i] = LLVMTypeOf(value);
        bool is_int = types[i] == job->int_type;
        words[1 + i] = is_int ? LLVMConstInt(word, (unsigned long long)LLVMConstIntGetSExtValue(value), true) : value;
    }
    TRY(callee_find(job, site, types, &words[0]));
    LLVMValueRef content = LLVMConstStructInContext(job->context, words, LENGTH_OF(words), false);
    if (!(*symbol = table_find(records, (uintptr_t)content))) {
        LLVMValueRef record = job_private_global(job, "grapnel.call", content, true);
        LLVMSetAlignment(record, sizeof(uint64_t));
        *symbol = ENSURE(table_add(records, (uintptr_t)content, arena_print(&job->arena, ".L%s", symbol_of(record))));
    }
    return GRAPNEL_OK;
}
