#include "compiler/pass/prototypes.h"

#include "compiler/pass/attributes.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/text.h"

#include <inttypes.h>
#include <llvm-c/Comdat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VARIADIC(name, result, fixed) name "\t" result "\t" fixed "\t...\t\n"
// clang-format off
static const char libc[] =
    VARIADIC("printf", "i32", "ptr")
    VARIADIC("fprintf", "i32", "ptr\tptr")
    VARIADIC("dprintf", "i32", "i32\tptr")
    VARIADIC("sprintf", "i32", "ptr\tptr")
    VARIADIC("syslog", "void", "i32\tptr")
    VARIADIC("warn", "void", "ptr")
    VARIADIC("warnx", "void", "ptr")
    VARIADIC("err", "void", "i32\tptr")
    VARIADIC("errx", "void", "i32\tptr");
// clang-format on

static void print_type(LLVMTypeRef type, const char *mark)
{
    char *printed = LLVMPrintTypeToString(type);
    printf("%s%s\t", mark, LLVMGetTypeKind(type) == LLVMPointerTypeKind ? "ptr" : printed);
    LLVMDisposeMessage(printed);
}

void prototype_print(LLVMValueRef function)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    printf("%s\t", symbol_of(function));
    print_type(LLVMGetReturnType(type), "");
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        bool is_signed = attribute_is_set(function, PARAMETER(i), "signext");
        bool is_unsigned = attribute_is_set(function, PARAMETER(i), "zeroext");
        if (attribute_is_set(function, PARAMETER(i), "sret") || attribute_is_set(function, PARAMETER(i), "byval"))
            printf("a struct\t");
        else
            print_type(LLVMTypeOf(LLVMGetParam(function, i)), is_signed ? "-" : is_unsigned ? "+" : "");
    }
    printf("%s\n", LLVMIsFunctionVarArg(type) ? "...\t" : "");
    fflush(stdout);
}

/* Copies of one group are dropped, but two groups that define the symbol fail the link, with its name as the message.
 */
void prototype_pledge(struct job *job, LLVMValueRef function)
{
    const char *name = ENSURE(arena_print(
        &job->arena, "%s.has_another_type_in_the_with_file.rebuild_with_the_same_flags", symbol_of(function)));
    if (LLVMGetNamedGlobal(job->module, name))
        return;
    uint64_t hash = (uint64_t)LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function));
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, i));
        const unsigned facts[] = {LLVMGetTypeKind(type),
                                  LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 0};
        hash = hash_bytes(facts, sizeof facts, hash);
    }
    LLVMTypeRef byte = LLVMInt8TypeInContext(job->context);
    LLVMValueRef pledge = LLVMAddGlobal(job->module, byte, name);
    LLVMSetInitializer(pledge, LLVMConstNull(byte));
    LLVMSetGlobalConstant(pledge, true);
    LLVMSetVisibility(pledge, LLVMHiddenVisibility);
    LLVMSetComdat(pledge, LLVMGetOrInsertComdat(
                              job->module, ENSURE(arena_print(&job->arena, "%s.%" PRIx64, symbol_of(function), hash))));
}

/* What follows the name in its line. */
static const char *find_line(const char *lines, const char *name)
{
    while (lines && *lines) {
        const char *rest = text_after(lines, name);
        if (rest && *rest == '\t')
            return rest + 1;
        lines = text_find(lines, '\n');
        lines += *lines != '\0';
    }
    return NULL;
}

/* NULL at the end of the line. */
static const char *next_word(struct job *job, const char **at)
{
    size_t length = strcspn(*at, "\t\n");
    if ((*at)[length] != '\t')
        return NULL;
    const char *word = ENSURE(arena_string(&job->arena, *at, length));
    *at += length + 1;
    return word;
}

/* A rarer type, such as a vector, is known only if it is `offered`. */
static LLVMTypeRef read_type(const struct job *job, const char *word, LLVMTypeRef offered)
{
    if (!strcmp(word, "ptr"))
        return job->pointer_type;
    if (*word == 'i')
        return LLVMIntTypeInContext(job->context, (unsigned)strtoul(word + 1, NULL, 10));
    LLVMTypeRef known[] = {LLVMFloatTypeInContext(job->context), LLVMDoubleTypeInContext(job->context),
                           LLVMX86FP80TypeInContext(job->context), LLVMFP128TypeInContext(job->context), offered};
    LLVMTypeRef found = NULL;
    for (size_t i = 0; i < LENGTH_OF(known) && known[i] && !found; i++) {
        char *printed = LLVMPrintTypeToString(known[i]);
        found = !strcmp(printed, word) ? known[i] : NULL;
        LLVMDisposeMessage(printed);
    }
    return found;
}

enum grapnel_status prototype_declare(struct job *job, const struct site *site, LLVMTypeRef *types,
                                      LLVMValueRef *callee)
{
    const struct rule *rule = site->rule;
    const char *at = find_line(job->settings.values[SETTING_PROTOTYPES], rule->callee);
    bool is_of_with_file = at;
    at = at ? at : find_line(libc, rule->callee);
    const char *word = at ? next_word(job, &at) : NULL;
    *callee = NULL;
    if (!word)
        return GRAPNEL_OK;
    LLVMTypeRef result = read_type(job, word, NULL);
    LLVMTypeRef parameters[MOST_ARGUMENTS];
    const char *extensions[MOST_ARGUMENTS];
    unsigned count = 0;
    for (; count < MOST_ARGUMENTS && (word = next_word(job, &at)) && strcmp(word, "...") != 0; count++) {
        extensions[count] = *word == '-' ? "signext" : *word == '+' ? "zeroext" : NULL;
        word += extensions[count] != NULL;
        if (!(parameters[count] = read_type(job, word, count < rule->argument_count ? types[count] : NULL)))
            return RULE_FAIL(&job->error, rule, rule->callee_column, rule->callee, " takes ", word,
                             ", which it does not get in ", site_describe(job, site), "\n",
                             "make them agree, with one callee for each type");
    }
    bool is_variadic = word && !strcmp(word, "...");
    result = result ? result : LLVMVoidTypeInContext(job->context);
    *callee = LLVMAddFunction(job->module, rule->callee, LLVMFunctionType(result, parameters, count, is_variadic));
    for (unsigned i = 0; i < count; i++)
        if (extensions[i])
            attribute_set(*callee, PARAMETER(i), extensions[i], 0);
    if (is_of_with_file)
        prototype_pledge(job, *callee);
    return GRAPNEL_OK;
}
