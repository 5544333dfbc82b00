#include "compiler/pass/site.h"

#include "compiler/rules/tally.h"
#include "core/base/hash.h"
#include "outside/support/near_names.h"

#include <limits.h>
#include <llvm-c/DebugInfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

LLVMMetadataRef site_location(const struct job *job, LLVMValueRef function, LLVMMetadataRef own)
{
    LLVMMetadataRef scope = LLVMGetSubprogram(function);
    if (own || !scope)
        return own;
    return LLVMDIBuilderCreateDebugLocation(job->context, LLVMDISubprogramGetLine(scope), 0, scope, NULL);
}

static unsigned line_of(const struct site *site)
{
    return site->location ? LLVMDILocationGetLine(site->location) : 0;
}

/* clang cuts an absolute path where it parts from the working directory. This gives it back as in __FILE__. */
static const char *path_of(struct job *job, LLVMMetadataRef file)
{
    unsigned name_length = 0;
    unsigned directory_length = 0;
    const char *name = LLVMDIFileGetFilename(file, &name_length);
    const char *directory = LLVMDIFileGetDirectory(file, &directory_length);
    const char *whole =
        ENSURE(arena_print(&job->arena, "%.*s/%.*s", (int)directory_length, directory, (int)name_length, name));
    const char *relative = whole + directory_length + 1;
    bool is_cut = *relative != '/' && directory_length && *job_source_name(job) == '/';
    return is_cut ? whole : relative;
}

static const char *file_of(struct job *job, const struct site *site)
{
    LLVMMetadataRef file = site->location ? LLVMDIScopeGetFile(LLVMDILocationGetScope(site->location)) : NULL;
    if (!file)
        return job_source_name(job);
    const char *path = table_find(&job->files, (uintptr_t)file);
    return path ? path : ENSURE(table_add(&job->files, (uintptr_t)file, (void *)path_of(job, file)));
}

/* Files are compiled apart, so only a hash can keep their sites apart. */
static int next_number(struct job *job, const struct site *site)
{
    uint64_t hash = hash_string(job_source_name(job), site->rule->inserted);
    hash = hash_string(site->rule->text, hash_string(symbol_of(site->function), hash));
    while (table_find(&job->site_numbers, hash & INT_MAX))
        hash++;
    ENSURE(table_add(&job->site_numbers, hash & INT_MAX, site->rule));
    return (int)(hash & INT_MAX);
}

static void list(struct job *job, const struct site *site, const char *outcome, const char *detail)
{
    static const char *const places[] = {
        [PLACE_ENTRY] = "entry",       [PLACE_EXIT] = "exit",        [PLACE_CALL] = "call ",
        [PLACE_INSTRUCTION] = "inst ", [PLACE_MACHINE] = "machine ", [PLACE_TIMED] = "timed"};
    const struct rule *rule = site->rule;
    const char *side = rule->is_after ? "after " : "before ";
    if (job->settings.values[SETTING_LIST])
        fprintf(stderr, "%s:%u: in %s: %s%s%s%s%s\n", file_of(job, site), line_of(site),
                job_demangle(job, site->symbol), rule->target.text ? side : "", places[rule->place],
                rule->target.text ? site->subject : "", outcome, detail);
}

void site_accept(struct job *job, struct site *site)
{
    struct rule *rule = site->rule;
    char detail[256] = "";
    bool is_numbered = rule_passes(rule, ARGUMENT_SITE);
    site->number = is_numbered ? next_number(job, site) : 0;
    if (is_numbered)
        snprintf(detail, sizeof detail, "%s, site %d", rule->callee, site->number);
    rule->inserted++;
    list(job, site, rule->callee ? " => " : "", is_numbered || !rule->callee ? detail : rule->callee);
}

void site_skip(struct job *job, const struct site *site, const char *reason)
{
    site->rule->skipped++;
    list(job, site, ": skipped, ", reason);
}

LLVMValueRef site_constant(struct job *job, const struct site *site, const struct rule_argument *argument)
{
    switch (argument->kind) {
    case ARGUMENT_INTEGER:
        return LLVMConstInt(job->int_type, (unsigned long long)argument->number, true);
    case ARGUMENT_LINE:
        return LLVMConstInt(job->int_type, line_of(site), false);
    case ARGUMENT_SITE:
        return LLVMConstInt(job->int_type, (unsigned)site->number, false);
    case ARGUMENT_STRING:
        return job_string(job, argument->text);
    case ARGUMENT_FUNCTION:
        return job_string(job, job_demangle(job, site->symbol));
    case ARGUMENT_FILE:
        return job_string(job, file_of(job, site));
    default:
        return NULL;
    }
}

const char *site_describe(struct job *job, const struct site *site)
{
    const char *function = job_demangle(job, site->symbol);
    return ENSURE(site->location ? arena_print(&job->arena, "%s (%s:%u)", function, file_of(job, site), line_of(site))
                                 : arena_print(&job->arena, "%s (%s)", function, file_of(job, site)));
}

/* Blames the `in` pattern if it takes no function here, and else the called function's. */
static void warn_unmatched(struct job *job, const struct rule *rule)
{
    bool has_scope = !rule->scope.text;
    FOR_EACH_FUNCTION (function, job->module)
        has_scope |= !LLVMIsDeclaration(function) && job_matches(job, &rule->scope, symbol_of(function));
    const struct rule_pattern *pattern = !has_scope ? &rule->scope : rule->place == PLACE_CALL ? &rule->target : NULL;
    struct near_names near = {.typed = pattern ? pattern->text : ""};
    FOR_EACH_FUNCTION (function, job->module)
        if (pattern && (has_scope || !LLVMIsDeclaration(function)) && !job_matches(job, pattern, symbol_of(function)))
            near_names_offer(&near, job_demangle(job, symbol_of(function)));
    fprintf(stderr,
            "grapnel: warning: %s%snothing in the program matches: %s\n         %s--list shows each rule's sites\n",
            rule->origin, rule_position(rule, pattern ? pattern->column : 1, (char[32]){0}), rule->text,
            near_names_sentence(&near));
}

void sites_print_count(struct job *job, const struct rule *rule)
{
    bool lists = job->settings.values[SETTING_LIST];
    if (lists || rule->skipped)
        fprintf(stderr, "grapnel: %s: %zu inserted, %zu skipped%s: %s\n", job_source_name(job), rule->inserted,
                rule->skipped, lists ? "" : " where no call can stand (see --list)", rule->text);
    else if (!rule->inserted && tally_add_miss(job->settings.values[SETTING_TALLY], &job->rules, rule))
        warn_unmatched(job, rule);
}
