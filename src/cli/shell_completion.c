#include "cli/shell_completion.h"

#include "core/base/text.h"
#include "outside/analysis/places.h"
#include "outside/report/safe_text.h"
#include "outside/support/files.h"

enum {
    MAX_LISTED = 40
};

struct completion {
    const char *start; /* what is typed of the name */
    const char *listed[MAX_LISTED];
    size_t count;
    size_t common; /* how much of the first the others share */
    struct arena arena;
};

static void offer(struct completion *completion, const char *name, const char *ending)
{
    const char *whole = text_after(name, completion->start) && safe_is_plain(name)
                            ? arena_print(&completion->arena, "%s%s", name, ending)
                            : NULL;
    if (!whole)
        return;
    if (completion->count < MAX_LISTED)
        completion->listed[completion->count] = whole;
    size_t common = 0;
    while (whole[common] && whole[common] == completion->listed[0][common])
        common++;
    completion->common = completion->count++ ? LESSER(completion->common, common) : common;
}

static bool offer_symbol(const struct module *module, const struct grapnel_symbol *symbol, void *completion)
{
    (void)module;
    offer(completion, symbol->name, "");
    return true;
}

static void offer_places(struct target *target, const char *word, struct completion *completion)
{
    const char *separator = strchr(word, '!');
    completion->start = separator ? separator + 1 : word;
    VECTOR_FOR_EACH (module, &target->modules)
        if (!separator && target_module_file(target, module, NULL) == GRAPNEL_OK)
            offer(completion, module->module->short_name, "!");
    AUTO_FREE char *pattern = places_literal_pattern(word, "*");
    if (pattern && word[0])
        places_search(target, pattern, 0, offer_symbol, completion, NULL);
}

static void list(FILE *stream, const struct completion *completion)
{
    fputc('\n', stream);
    for (size_t i = 0; i < LESSER(completion->count, (size_t)MAX_LISTED); i++)
        fprintf(stream, "%s\n", completion->listed[i]);
    if (completion->count > MAX_LISTED)
        fprintf(stream, "and %zu more\n", completion->count - MAX_LISTED);
}

char *shell_complete(struct shell *shell, const char *typed, bool *has_listed)
{
    typed += strspn(typed, " ");
    const char *blank = strrchr(typed, ' ');
    struct completion completion = {.start = typed};
    if (blank)
        offer_places(shell->target, blank + 1, &completion);
    for (size_t i = 0; !blank && shell_command_name(i); i++)
        offer(&completion, shell_command_name(i), " ");

    size_t known = strlen(completion.start);
    char *more = completion.common > known ? strndup(completion.listed[0] + known, completion.common - known) : NULL;
    *has_listed = !more && completion.count > 1;
    if (*has_listed)
        list(shell->page.stream, &completion);
    arena_free(&completion.arena);
    return more;
}
