#include "compiler/pass/source_names.h"

#include "compiler/pass/attributes.h"
#include "compiler/rules/library_names.h"
#include "core/base/macros.h"
#include "core/base/text.h"

#include <string.h>

const char *source_name(struct job *job, const char *symbol)
{
    const char *dot = strchr(symbol, '.');
    if (!dot) {
        LLVMValueRef function = LLVMGetNamedFunction(job->module, symbol);
        bool is_library = function && (LLVMIsDeclaration(function) || is_library_wrapper(function));
        return is_library ? library_name(&job->arena, symbol) : symbol;
    }
    /* The versions of target_clones have a resolver. Other dots may be part of the name, as in Go. */
    const char *stem = ENSURE(arena_string(&job->arena, symbol, (size_t)(dot - symbol)));
    bool has_versions = LLVMGetNamedFunction(job->module, ENSURE(arena_print(&job->arena, "%s.resolver", stem)));
    return has_versions || !strcmp(dot, ".inline") || !strcmp(dot, ".ifunc") ? stem : symbol;
}

unsigned source_argument_place(const char *symbol, unsigned number)
{
    static const struct {
        const char *name;
        unsigned first, count;
    } added[] = {{"printf", 0, 1},  {"wprintf", 0, 1},        {"fprintf", 1, 1},        {"fwprintf", 1, 1},
                 {"dprintf", 1, 1}, {"asprintf", 1, 1},       {"obstack_printf", 1, 1}, {"syslog", 1, 1},
                 {"sprintf", 1, 2}, {"snprintf", 2, 2},       {"swprintf", 2, 2},       {"fgets", 1, 1},
                 {"fread", 1, 1},   {"fgets_unlocked", 1, 1}, {"fread_unlocked", 1, 1}, {"fgetws", 1, 1},
                 {"recv", 3, 1},    {"recvfrom", 3, 1}};
    const char *name = text_after(symbol, "__");
    for (size_t i = 0; name && i < LENGTH_OF(added); i++) {
        const char *rest = text_after(name + (*name == 'v'), added[i].name);
        if (rest && !strcmp(rest, "_chk") && number >= added[i].first)
            return number + added[i].count;
    }
    return number;
}

bool is_library_wrapper(LLVMValueRef function)
{
    return !strcmp(text_find(symbol_of(function), '.'), ".inline") ||
           (LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage &&
            attribute_is_set(function, WHOLE_FUNCTION, "alwaysinline"));
}
