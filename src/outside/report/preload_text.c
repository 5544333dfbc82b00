/* The report for people: the answer first, then each override that falls short, with its fix. */
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/report/preload_formats.h"
#include "outside/report/run_report.h"
#include "outside/report/safe_text.h"

#include <inttypes.h>

enum {
    MAX_VERDICTS = 30,
    MAX_PROBLEMS = 5,
    MAX_NAMES = 12
};

struct tally {
    size_t by_effect[EFFECT_FULL + 1];
    size_t unused;
};

static struct tally tally_of(const struct preload_result *result)
{
    struct tally tally = {0};
    VECTOR_FOR_EACH (verdict, &result->verdicts)
        ++*(verdict_is_unused(*verdict) ? &tally.unused : &tally.by_effect[verdict_effect(*verdict)]);
    return tally;
}

static bool falls_short(const struct verdict *verdict)
{
    return verdict->problems.count && !verdict_is_unused(verdict);
}

static bool is_full(const struct verdict *verdict)
{
    return verdict_effect(verdict) == EFFECT_FULL;
}

static void print_rest(FILE *stream, size_t count, size_t limit)
{
    if (count > limit)
        fprintf(stream, " and %zu more", count - limit);
}

static void print_file_names(FILE *stream, const path_list *paths)
{
    for (size_t i = 0; i < paths->count && i < MAX_NAMES; i++) {
        fputs(i ? ", " : "", stream);
        bool has_namesake = false;
        for (size_t other = 0; other < paths->count && other < MAX_NAMES; other++)
            has_namesake |= other != i && !strcmp(text_file_name(paths->items[other]), text_file_name(paths->items[i]));
        safe_print(stream, has_namesake ? paths->items[i] : text_file_name(paths->items[i]));
    }
    print_rest(stream, paths->count, MAX_NAMES);
}

/* Overloads share a name, and are told apart by their symbols. */
static void print_name(FILE *stream, const struct verdict *verdict)
{
    safe_print(stream, verdict->function);
    if (strcmp(verdict->function, verdict->name) == 0)
        return;
    fputs(" (", stream);
    safe_print(stream, verdict->name);
    fputc(')', stream);
}

static void print_names(FILE *stream, const struct preload_result *result, bool (*is_listed)(const struct verdict *))
{
    size_t count = 0;
    const char *last = "";
    VECTOR_FOR_EACH (verdict, &result->verdicts) {
        if (!is_listed(*verdict) || strcmp((*verdict)->function, last) == 0)
            continue;
        last = (*verdict)->function;
        if (count++ < MAX_NAMES) {
            fputs(count > 1 ? ", " : "", stream);
            safe_print(stream, last);
        }
    }
    print_rest(stream, count, MAX_NAMES);
    fputc('\n', stream);
}

static void print_problems(struct page *page, const problem_list *problems, const char *label)
{
    for (size_t i = 0; i < problems->count && i < MAX_PROBLEMS; i++) {
        const struct problem *problem = &problems->items[i];
        page_label(page, label);
        if (problem->module) {
            bool has_namesake = false;
            for (size_t other = 0; other < problems->count && other < MAX_PROBLEMS; other++) {
                const char *path = problems->items[other].module;
                has_namesake |= path && strcmp(path, problem->module) != 0 &&
                                !strcmp(text_file_name(path), text_file_name(problem->module));
            }
            safe_print(page->stream, has_namesake ? problem->module : text_file_name(problem->module));
            fputs(": ", page->stream);
        }
        page_print(page, STYLE_BAD, "%s\n", cause_name(problem->cause));
        page_label(page, "");
        safe_print(page->stream, problem->detail);
        fputc('\n', page->stream);
        page_label(page, "fix");
        safe_print(page->stream, problem->fix);
        fputc('\n', page->stream);
    }
    if (problems->count > MAX_PROBLEMS)
        fprintf(page->stream, "  and %zu more; --format json lists them all\n", problems->count - MAX_PROBLEMS);
}

static void print_verdict(struct page *page, const struct verdict *verdict)
{
    fputc('\n', page->stream);
    print_name(page->stream, verdict);
    page_print(page, STYLE_STRONG, ": %s effect\n",
               verdict->reached_from.count ? effect_name(verdict_effect(verdict)) : "no");
    if (verdict->reached_from.count) {
        page_label(page, "reached");
        fputs("from ", page->stream);
        print_file_names(page->stream, &verdict->reached_from);
        fputc('\n', page->stream);
    }
    print_problems(page, &verdict->problems, verdict_is_unused(verdict) ? "cause" : "missed");
}

static void print_summary(struct page *page, const struct preload_result *result, struct tally tally)
{
    const struct {
        size_t count;
        enum style style;
        const char *words;
    } parts[] = {
        {tally.by_effect[EFFECT_NONE], STYLE_BAD, "with no effect"},
        {tally.by_effect[EFFECT_PARTIAL], STYLE_WARNING, "with partial effect"},
        {tally.by_effect[EFFECT_FULL], STYLE_GOOD, "with full effect"},
        {tally.unused, STYLE_PLAIN, "unused"},
    };
    safe_print(page->stream, result->library);
    if (!result->is_loaded) {
        page_print(page, STYLE_BAD, result->problems.count ? " was not loaded\n" : " was not seen to load\n");
        return;
    }
    page_print(page, result->problems.count ? STYLE_BAD : STYLE_PLAIN, " was loaded%s",
               result->problems.count ? ", with problems" : "");
    const char *noun = "override";
    for (size_t i = 0; i < LENGTH_OF(parts); i++) {
        if (!parts[i].count)
            continue;
        fputs(noun ? ": " : ", ", page->stream);
        page_print(page, parts[i].style, "%zu %s%s%s%s", parts[i].count, noun ? noun : "",
                   noun ? plural(parts[i].count) : "", noun ? " " : "", parts[i].words);
        noun = NULL;
    }
    fputs(noun ? ": it exports no function; any override must be neither static nor hidden\n" : "\n", page->stream);
}

static void print_unsearched(FILE *stream, const struct preload_result *result)
{
    if (!result->without_debug_info.count)
        return;
    fputs("no debug information to show inlined copies in: ", stream);
    print_file_names(stream, &result->without_debug_info);
    fputc('\n', stream);
}

static void print_working(struct page *page, const struct preload_result *result, struct tally tally, size_t shown)
{
    bool is_all_unused = tally.unused == result->verdicts.count;
    bool has_room = tally.by_effect[EFFECT_FULL] + shown <= MAX_NAMES / 2;
    VECTOR_FOR_EACH (verdict, &result->verdicts)
        if ((has_room && is_full(*verdict)) || (is_all_unused && tally.unused <= MAX_PROBLEMS))
            print_verdict(page, *verdict);
    if (tally.by_effect[EFFECT_FULL] && !has_room) {
        page_print(page, STYLE_GOOD, "\nfull effect: ");
        print_names(page->stream, result, is_full);
    }
    if (tally.unused && !(is_all_unused && tally.unused <= MAX_PROBLEMS)) {
        fputs("\nunused: ", page->stream);
        print_names(page->stream, result, verdict_is_unused);
    }
}

void preload_print_blind_spots(FILE *stream, const struct preload_result *result)
{
    struct page page;
    page_open(&page, stream);
    for (size_t i = 0; i < result->unobserved.count && i < MAX_NAMES; i++)
        page_unobserved(&page, result->unobserved.items[i].path, result->unobserved.items[i].because);
    if (result->unobserved.count > MAX_NAMES)
        fprintf(stream, "not observed: %zu more; --format json lists them all\n", result->unobserved.count - MAX_NAMES);
    if (result->lost)
        fprintf(stream,
                "not observed: %" PRIu64
                " modules, processes or calls: the recording was full, or grapnel was held up\n",
                result->lost);
    page_alive(&page, &result->alive);
}

bool preload_write_text(FILE *stream, const void *preload_result)
{
    const struct preload_result *result = preload_result;
    struct page page;
    page_open(&page, stream);
    struct tally tally = tally_of(result);
    /* Where it worked, `preload` has no more to say than LD_PRELOAD has. */
    bool is_brief = result->is_forced && tally.unused < result->verdicts.count;
    if (!is_brief || !preload_result_passes(result))
        print_summary(&page, result, tally);
    print_problems(&page, &result->problems, "missed");
    size_t count = 0;
    VECTOR_FOR_EACH (verdict, &result->verdicts)
        if (falls_short(*verdict) && count++ < MAX_VERDICTS)
            print_verdict(&page, *verdict);
    if (count > MAX_VERDICTS)
        fprintf(stream, "\nand %zu more; --format json lists them all\n", count - MAX_VERDICTS);
    if (result->is_loaded && !is_brief)
        print_working(&page, result, tally, count);
    fputs(result->without_debug_info.count && (!is_brief || count) ? "\n" : "", stream);
    if (!is_brief || count)
        print_unsearched(stream, result);
    preload_print_blind_spots(stream, result);
    return true;
}

void preload_print_check(FILE *stream, const struct preload_result *result)
{
    struct page page;
    page_open(&page, stream);
    if (result->problems.count) {
        page_print(&page, STYLE_BAD, "grapnel: --check failed: ");
        fprintf(stream, "the library did not load everywhere (%s)\n", cause_name(result->problems.items[0].cause));
    } else if (result->is_loaded && !preload_result_passes(result)) {
        page_print(&page, STYLE_BAD, "grapnel: --check failed: ");
        fputs("some calls miss ", stream);
        print_names(stream, result, falls_short);
    } else if (!preload_result_is_complete(result)) {
        page_print(&page, STYLE_BAD, "grapnel: --check cannot pass, because not everything was observed\n");
    } else if (result->is_forced) {
        print_unsearched(stream, result);
    }
}
