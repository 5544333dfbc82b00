#include "compiler/driver/wrap.h"

#include "compiler/driver/callee_object.h"
#include "compiler/driver/plugin_file.h"
#include "compiler/rules/tally.h"
#include "core/base/error.h"
#include "outside/support/files.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct wrapping {
    struct rule_set rules;
    struct words command;
    bool needs_libm;
};

static void wrapping_free(struct wrapping *wrapping)
{
    rule_set_free(&wrapping->rules);
    words_free(&wrapping->command);
}

/* `word` is from the arena, which may have run out. */
static void add_made(struct wrapping *wrapping, const char *word)
{
    wrapping->command.is_short |= !word;
    WORDS_ADD(&wrapping->command, word);
}

static bool keep_calls_to(struct wrapping *wrapping, const char *name, const char *suffix)
{
    static const char prefix[] = "-fno-builtin-";
    char option[64];
    snprintf(option, sizeof option, "%s%s%s", prefix, name, suffix);
    const char *function = option + strlen(prefix);
    FOR_EACH_RULE (rule, &wrapping->rules) {
        if (rule->place == PLACE_CALL && rule_pattern_matches(&rule->target, function, function)) {
            add_made(wrapping, arena_string(&wrapping->rules.arena, option, sizeof option));
            return true;
        }
    }
    return false;
}

/* clang turns calls of these into instructions before any pass runs, and a memcpy then looks like any assignment. */
static void keep_library_calls(struct wrapping *wrapping)
{
    static const char *const plain[] = {"memcpy", "memmove", "mempcpy", "memset", "bzero",
                                        "bcopy",  "abs",     "labs",    "llabs"};
    static const char *const mathematical[] = {
        "acos",  "asin",      "atan",  "atan2",  "ceil",   "copysign", "cos",       "cosh", "exp",
        "exp10", "exp2",      "fabs",  "floor",  "fma",    "fmax",     "fmin",      "fmod", "log",
        "log10", "log2",      "lrint", "llrint", "lround", "llround",  "nearbyint", "pow",  "rint",
        "round", "roundeven", "sin",   "sinh",   "sqrt",   "tan",      "tanh",      "trunc"};
    for (size_t i = 0; i < LENGTH_OF(plain); i++)
        keep_calls_to(wrapping, plain[i], "");
    for (size_t i = 0; i < LENGTH_OF(mathematical); i++) {
        wrapping->needs_libm |= keep_calls_to(wrapping, mathematical[i], "");
        wrapping->needs_libm |= keep_calls_to(wrapping, mathematical[i], "f");
        wrapping->needs_libm |= keep_calls_to(wrapping, mathematical[i], "l");
    }
}

static void add_own_options(struct wrapping *wrapping, const struct settings *settings,
                            const struct plugin_files *files)
{
    bool needs_lines = false;
    bool numbers_arguments = false;
    FOR_EACH_RULE (rule, &wrapping->rules) {
        needs_lines |= rule_needs_lines(rule, settings->values[SETTING_LIST]);
        numbers_arguments |= rule_passes(rule, ARGUMENT_NUMBERED);
    }
    /* They are of no use to a link or to assembly, which is not worth a warning. */
    WORDS_ADD(&wrapping->command, "--start-no-unused-arguments", files->pass_option);
    /* No plugin reads this. A compiler cache, which cannot see the rules, takes it into its key. */
    uint64_t key = settings_hash(settings) ^ files->identity;
    add_made(wrapping, arena_print(&wrapping->rules.arena, "-fplugin-arg-grapnel-%" PRIx64, key));
    if (needs_lines)
        WORDS_ADD(&wrapping->command, "-Rpass=" TRACKING_REMARKS);
    if ((needs_lines || numbers_arguments) && *files->source_option)
        WORDS_ADD(&wrapping->command, files->source_option);
    if (!settings->values[SETTING_LATE])
        keep_library_calls(wrapping);
    WORDS_ADD(&wrapping->command, "--end-no-unused-arguments");
}

static enum grapnel_status refuse_deferred_code(const struct rule_set *rules, const struct clang_line *line,
                                                struct grapnel_error *error)
{
    const char *option = clang_line_defers_code(line);
    FOR_EACH_RULE (rule, rules)
        if (option && rule_is_for_machine(rule))
            return rule_refuse_deferred_code(rule, option, error);
    FOR_EACH_RULE (rule, rules)
        if (rule->place == PLACE_MACHINE && clang_line_assembles_intel(line))
            return RULE_FAIL(
                error, rule, 1,
                "a machine rule's code is in AT&T syntax, which another assembler cannot mix with -masm=intel\n",
                "build without -masm=intel, or without -fno-integrated-as");
    return GRAPNEL_OK;
}

static bool passes_alike(const struct rule *one, const struct rule *other)
{
    bool is_alike = one->argument_count == other->argument_count;
    for (unsigned i = 0; is_alike && i < one->argument_count; i++)
        is_alike = one->arguments[i].kind == other->arguments[i].kind;
    return is_alike;
}

/* They cost a compilation. The types of constants are the same at every site, so the link can check those; but only a
 * prototype tells that a callee is variadic. */
static bool needs_prototypes(const struct rule_set *rules)
{
    FOR_EACH_RULE (rule, rules) {
        if (rule_passes(rule, ARGUMENT_NUMBERED) || rule_passes(rule, ARGUMENT_RESULT))
            return true;
        for (const struct rule *later = rule->next; later && rule->callee; later = later->next)
            if (later->callee && !strcmp(later->callee, rule->callee) && !passes_alike(rule, later))
                return true;
    }
    return false;
}

/* A fabs that stays a call needs a library that the plain build did without. */
static void add_libm(struct wrapping *wrapping, const struct clang_line *line)
{
    if (!clang_line_has(line, "-nostdlib") && !clang_line_has(line, "-nodefaultlibs") && !clang_line_has(line, "--"))
        WORDS_ADD(&wrapping->command, "-Wl,--push-state,--as-needed,-lm,--pop-state");
}

/* Only a whole program shows that a rule matches nothing, and make may build many small ones. */
static unsigned count_judged_sources(const struct clang_line *line)
{
    return getenv("MAKELEVEL") || clang_line_has(line, "-w") ? 0 : clang_line_count_whole_program(line);
}

enum grapnel_status wrap_compiler(const struct settings *settings, const char *callees, char **command,
                                  struct grapnel_error *error)
{
    CLEANUP(wrapping_free) struct wrapping wrapping = {0};
    TRY(settings_parse(settings, &wrapping.rules, error));
    CLEANUP(clang_line_free) struct clang_line line;
    clang_line_read(&line, command);
    struct plugin_files files;
    TRY(plugin_files_find(line.clang, &files, error));
    TRY(refuse_deferred_code(&wrapping.rules, &line, error));

    /* A probe calls functions with made-up types. A rule that refused it would change the build's configuration. */
    bool inserts = !clang_line_is_probe(&line);
    AUTO_FREE char *prototypes = NULL;
    if (inserts && callees && needs_prototypes(&wrapping.rules) && !clang_line_has(&line, "-E"))
        TRY(callee_object_describe(&line, callees, &files, *settings, &prototypes, error));
    struct settings complete = *settings;
    complete.values[SETTING_PROTOTYPES] = prototypes;

    words_add_all(&wrapping.command, line.compiler);
    if (inserts)
        add_own_options(&wrapping, &complete, &files);
    bool links = false;
    if (callees || wrapping.needs_libm)
        TRY(clang_line_links(&line, &links, error));
    AUTO_CLOSE int object = -1;
    if (callees && links)
        TRY(callee_object_build(&line, callees, &files, *settings, &object, error));
    /* First, so that no -x applies to it, and every library comes after it. */
    if (object >= 0)
        add_made(&wrapping, arena_print(&wrapping.rules.arena, "/proc/self/fd/%d", object));
    words_add_all(&wrapping.command, (const char *const *)line.arguments);
    if (links && wrapping.needs_libm)
        add_libm(&wrapping, &line);
    char tally[TALLY_NAME_SIZE];
    AUTO_CLOSE int counts = tally_create(&wrapping.rules, count_judged_sources(&line), tally);
    complete.values[SETTING_TALLY] = counts >= 0 ? tally : NULL;
    TRY(settings_export(&complete, error));
    return words_exec(&wrapping.command, error);
}
