#include "compiler/pass/job.h"

#include "compiler/pass/source_names.h"
#include "core/base/hash.h"
#include "outside/symbols/demangle.h"

#include <string.h>

enum grapnel_status job_open(struct job *job, LLVMModuleRef module, const struct settings *settings)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    *job = (struct job){
        .module = module,
        .context = context,
        .builder = LLVMCreateBuilderInContext(context),
        .int_type = LLVMInt32TypeInContext(context),
        .pointer_type = LLVMPointerType(LLVMInt8TypeInContext(context), 0),
        .settings = *settings,
    };
    return settings_parse(settings, &job->rules, &job->error);
}

void job_close(struct job *job)
{
    LLVMDisposeBuilder(job->builder);
    rule_set_free(&job->rules);
    arena_free(&job->arena);
    table_free(&job->demangled, NULL);
    table_free(&job->strings, NULL);
    table_free(&job->files, NULL);
    table_free(&job->site_numbers, NULL);
}

void job_complain(struct job *job)
{
    const char *message = job->error.message;
    int length = (int)strcspn(message, "\n");
    llvm_report_error(job->context,
                      ENSURE(arena_print(&job->arena, "grapnel: %.*s%s%s", length, message, message[length] ? "; " : "",
                                         message + length + !!message[length])));
}

const char *symbol_of(LLVMValueRef global)
{
    size_t length = 0;
    const char *name = LLVMGetValueName2(global, &length);
    return length ? name + (*name == '\1') : ""; /* \1 marks the name of an asm label */
}

const char *job_source_name(const struct job *job)
{
    size_t length = 0;
    return LLVMGetSourceFileName(job->module, &length);
}

const char *job_demangle(struct job *job, const char *symbol)
{
    uint64_t key = hash_string(symbol, 0);
    const char *name = table_find(&job->demangled, key);
    return name ? name
                : ENSURE(table_add(&job->demangled, key,
                                   (void *)demangle_function(&job->arena, source_name(job, symbol))));
}

bool job_matches(struct job *job, const struct rule_pattern *pattern, const char *symbol)
{
    return !pattern->text || rule_pattern_matches(pattern, symbol, job_demangle(job, symbol));
}

LLVMValueRef job_private_global(struct job *job, const char *name, LLVMValueRef value, bool is_constant)
{
    LLVMValueRef global = LLVMAddGlobal(job->module, LLVMTypeOf(value), name);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, is_constant);
    return global;
}

LLVMValueRef job_string(struct job *job, const char *text)
{
    /* LLVM has one constant for each content. */
    LLVMValueRef bytes = LLVMConstStringInContext(job->context, text, (unsigned)strlen(text), false);
    LLVMValueRef global = table_find(&job->strings, (uintptr_t)bytes);
    if (!global) {
        global =
            ENSURE(table_add(&job->strings, (uintptr_t)bytes, job_private_global(job, "grapnel.text", bytes, true)));
        LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
        LLVMSetAlignment(global, 1);
    }
    return LLVMConstPointerCast(global, job->pointer_type);
}
