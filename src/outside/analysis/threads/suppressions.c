#include "outside/analysis/threads/suppressions.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/support/typed_text.h"

#include <ctype.h>

enum subject {
    ABOUT_FRAME = 1,
    ABOUT_THREAD = 2,
    ABOUT_PROGRAM = 4,
};

/* A "#" within a word is part of it, as in "{closure#0}". */
static char *without_comment(char *line)
{
    for (char *at = line; (at = strchr(at, '#')); at++) {
        if (at == line || isspace((unsigned char)at[-1])) {
            *at = '\0';
            break;
        }
    }
    return typed_trim(line);
}

static enum grapnel_status compile(struct suppression *rule, struct grapnel_error *error)
{
    static const struct {
        const char *name;
        enum subject subject;
    } kinds[] = {{"frame", ABOUT_FRAME}, {"thread", ABOUT_THREAD}, {"program", ABOUT_PROGRAM}};
    const char *pattern = rule->text;
    size_t length = 0;
    while (isalpha((unsigned char)pattern[length]))
        length++;
    const char *colon = pattern + length + strspn(pattern + length, BLANKS);
    bool has_kind = length && colon[0] == ':' && colon[1] != ':' && !text_after(pattern, "re:");
    rule->subjects = has_kind ? 0 : ABOUT_FRAME | ABOUT_THREAD | ABOUT_PROGRAM;
    for (size_t i = 0; has_kind && i < LENGTH_OF(kinds); i++)
        if (strlen(kinds[i].name) == length && strncasecmp(pattern, kinds[i].name, length) == 0)
            rule->subjects = kinds[i].subject;
    if (!rule->subjects)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "'", rule->text, "' begins with an unknown kind\n",
                    "write frame:PATTERN, thread:PATTERN, program:PATTERN, or a PATTERN alone");
    pattern = has_kind ? colon + 1 + strspn(colon + 1, BLANKS) : pattern;
    if (!*pattern)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "'", rule->text, "' has no pattern\n", "add one, as in thread:timer-*");
    TRY(pattern_compile(&rule->whole, pattern, error));
    return rule->subjects & ABOUT_FRAME ? function_pattern_compile(&rule->function, pattern, error) : GRAPNEL_OK;
}

enum grapnel_status suppressions_read(struct suppressions *suppressions, FILE *stream, const char *path,
                                      struct grapnel_error *error)
{
    AUTO_FREE char *text = NULL;
    TRY(typed_read_file(stream, path, &text, error));
    char *rest = text;
    for (size_t number = 1; rest; number++) {
        const char *line = without_comment(typed_trim(typed_next_line(&rest)));
        if (!*line)
            continue;
        struct suppression *rule = arena_allocate(&suppressions->arena, sizeof *rule);
        if (!rule || !(rule->text = arena_string(&suppressions->arena, line, strlen(line))) ||
            !VECTOR_ADD(&suppressions->rules, rule))
            return FAIL_NO_MEMORY(error);
        rule->path = path;
        rule->line = number;
        struct grapnel_error problem;
        char place[32];
        snprintf(place, sizeof place, ":%zu: ", number);
        if (compile(rule, &problem) != GRAPNEL_OK)
            return FAIL(error, problem.status, path, place, problem.message);
    }
    return GRAPNEL_OK;
}

static bool matches_path(const struct suppression *rule, const char *path)
{
    return path && (pattern_matches(&rule->whole, path) || pattern_matches(&rule->whole, text_file_name(path)));
}

static bool matches_frame(const struct suppression *rule, const struct frame *frame)
{
    const struct function_pattern *pattern = &rule->function;
    const struct module *module = frame->module;
    if (pattern->module_text && !(module && function_pattern_allows_module(pattern, module->path)))
        return false;
    for (const struct grapnel_location *at = frame->location; at; at = at->outer) {
        /* So MODULE!* takes the frames of a stripped module too. */
        const char *function = at->function ? at->function : "";
        if (function_pattern_matches(pattern, at->symbol ? at->symbol : function, function) ||
            matches_path(rule, at->file))
            return true;
    }
    return module && (matches_path(rule, module->path) || pattern_matches(&rule->whole, module->short_name));
}

static bool matches_site(const struct suppression *rule, const struct site *site)
{
    bool matches = matches_frame(rule, &site->routine);
    for (size_t i = 0; !matches && i < site->depth; i++)
        matches = matches_frame(rule, &site->stack[i]);
    for (size_t i = 0; !matches && i < site->managed_depth; i++)
        matches = pattern_matches(&rule->whole, site->managed_stack[i].function) ||
                  matches_path(rule, site->managed_stack[i].file);
    return matches;
}

static bool matches_program(const struct suppression *rule, const struct process *process)
{
    return (rule->subjects & ABOUT_PROGRAM) && matches_path(rule, process->executable);
}

/* Every rule is tried, so that each one that matches counts as used. */
static bool takes_site(struct suppressions *suppressions, const struct process *process, const struct site *site)
{
    bool is_taken = false;
    VECTOR_FOR_EACH (rule, &suppressions->rules)
        if (matches_program(*rule, process) || (((*rule)->subjects & ABOUT_FRAME) && matches_site(*rule, site)))
            is_taken = (*rule)->is_used = true;
    return is_taken;
}

static bool takes_thread(struct suppressions *suppressions, const struct leaked_thread *thread)
{
    bool is_taken = false;
    VECTOR_FOR_EACH (rule, &suppressions->rules)
        if (((*rule)->subjects & ABOUT_THREAD) && thread_name_matches(&(*rule)->whole, thread->name))
            is_taken = (*rule)->is_used = true;
    return is_taken;
}

static void apply_to_site(struct suppressions *suppressions, struct process *process, struct site *site)
{
    bool takes_all = takes_site(suppressions, process, site);
    size_t kept = 0;
    VECTOR_FOR_EACH (thread, &site->threads) {
        if (!takes_thread(suppressions, thread) && !takes_all) {
            site->threads.items[kept++] = *thread;
            continue;
        }
        site->suppressed++;
        process->suppressed++;
        site->stack_bytes -= thread->stack_size;
        --*(thread->is_running ? &site->counts.running : &site->counts.unjoined);
        --*(thread->is_running ? &process->counts.running : &process->counts.unjoined);
    }
    site->threads.count = kept;
}

void suppressions_apply(struct suppressions *suppressions, struct process *process)
{
    VECTOR_FOR_EACH (rule, &suppressions->rules)
        if (process->unobserved_because && matches_program(*rule, process))
            process->is_suppressed = (*rule)->is_used = true;
    VECTOR_FOR_EACH (site, &process->sites)
        if ((*site)->threads.count)
            apply_to_site(suppressions, process, *site);
}

void suppressions_free(struct suppressions *suppressions)
{
    VECTOR_FOR_EACH (rule, &suppressions->rules) {
        pattern_free(&(*rule)->whole);
        function_pattern_free(&(*rule)->function);
    }
    free((void *)suppressions->rules.items);
    arena_free(&suppressions->arena);
}
