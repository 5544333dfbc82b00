#include "compiler/machine/opcodes.h"

#include "compiler/machine/cpus.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/support/near_names.h"
#include "outside/support/vector.h"

#include <llvm-c/DebugInfo.h>
#include <stdio.h>
#include <string.h>

static bool is_match(const char *name, void *pattern)
{
    return rule_pattern_matches(pattern, name, name);
}

static bool offer(const char *name, void *near)
{
    near_names_offer(near, name);
    return false;
}

enum grapnel_status opcodes_check(struct job *job, const struct rule *rule)
{
    const char *triple = LLVMGetTarget(job->module);
    if (!machine_cpu_find(triple))
        return RULE_FAIL(&job->error, rule, 1, "there are no machine rules for ", triple, "\n",
                         "compile for x86_64, aarch64 or riscv64 on Linux, or use an `inst` rule");
    if (!rule->target.text || machine_find_opcode(triple, is_match, (void *)&rule->target))
        return GRAPNEL_OK;
    const char *expression = text_after(rule->target.text, "re:");
    struct near_names near = {.typed = expression ? expression : rule->target.text};
    machine_find_opcode(triple, offer, &near);
    return RULE_FAIL(&job->error, rule, rule->target.column, "no opcode of ", triple, " matches '", rule->target.text,
                     "'\n", near_names_sentence(&near), "--opcodes FUNCTION lists those in use");
}

const char *opcodes_find_scope(struct job *job, const struct rule *rule, const struct machine_function *function,
                               const struct machine_instruction *instruction)
{
    if (job_matches(job, &rule->scope, symbol_of(function->function)))
        return symbol_of(function->function);
    for (LLVMMetadataRef at = instruction->location; at && LLVMDILocationGetInlinedAt(at);
         at = LLVMDILocationGetInlinedAt(at))
        if (job_matches(job, &rule->scope, llvm_location_symbol(at)))
            return llvm_location_symbol(at);
    return NULL;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void opcodes_print(struct job *job, const struct rule *rule, const struct machine_function *function)
{
    VECTOR(const char *) names = {0};
    const char *scope = NULL;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const struct machine_instruction *instruction = &function->instructions[i];
        const char *found =
            instruction->kind == MACHINE_CODE ? opcodes_find_scope(job, rule, function, instruction) : NULL;
        if (found) {
            ENSURE(VECTOR_ADD(&names, instruction->name));
            scope = found;
        }
    }
    if (!scope)
        return;
    VECTOR_SORT(&names, compare_names);
    const char *holder = symbol_of(function->function);
    fprintf(stderr, "%s: %s%s:\n", job_source_name(job), scope == holder ? "" : "inlined in ",
            job_demangle(job, holder));
    for (size_t first = 0, end = 0; first < names.count; first = end) {
        while (end < names.count && names.items[end] == names.items[first])
            end++;
        fprintf(stderr, "%7zu %s\n", end - first, names.items[first]);
    }
    free(names.items);
}
