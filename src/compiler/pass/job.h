/* One pass over one module: the rules, and the names and strings that sites share. */
#pragma once

#include "compiler/bridge/ir.h"
#include "compiler/rules/settings.h"
#include "outside/support/table.h"

struct job {
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMBuilderRef builder;
    LLVMTypeRef int_type, pointer_type;
    struct settings settings;
    struct rule_set rules;
    struct arena arena;
    struct table demangled, strings, files, site_numbers;
    struct grapnel_error error;
};

/* Close the job also on failure. */
enum grapnel_status job_open(struct job *job, LLVMModuleRef module, const struct settings *settings);
void job_close(struct job *job);
/* Makes `job->error` an error of the compiler's. */
void job_complain(struct job *job);

/* Out of memory, the compiler ends in its own way. */
#define ENSURE(result)                                                                                                 \
    ({                                                                                                                 \
        __auto_type ensured = (result);                                                                                \
        if (!ensured)                                                                                                  \
            llvm_out_of_memory();                                                                                      \
        ensured;                                                                                                       \
    })

/* The value if it is a call or an invoke, or else NULL. */
static inline LLVMValueRef as_call(LLVMValueRef value)
{
    return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value) ? value : NULL;
}

const char *symbol_of(LLVMValueRef global);
const char *job_source_name(const struct job *job);
const char *job_demangle(struct job *job, const char *symbol);
bool job_matches(struct job *job, const struct rule_pattern *pattern, const char *symbol);
/* A constant of `pointer_type`, made once per module. */
LLVMValueRef job_string(struct job *job, const char *text);
LLVMValueRef job_private_global(struct job *job, const char *name, LLVMValueRef value, bool is_constant);
