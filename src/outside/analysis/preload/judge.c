#include "outside/analysis/preload/judge.h"

#include "core/base/hash.h"
#include "core/base/macros.h"
#include "outside/analysis/preload/explain.h"
#include "outside/analysis/preload/inlined.h"
#include "outside/analysis/preload/libc_names.h"

struct judge {
    struct preload_result *result;
    scope_list scope;
    size_t index; /* of the module in hand */
    const struct load *load;
    const struct use *use;
};

static void note_reached(const struct judge *judge, const struct binary *binary)
{
    result_add_path(judge->result, &judge->use->override->verdict->reached_from, binary->module->path);
}

/* The calls of the finding's module end up in `definer`, which is no problem if its function has been patched. */
static void note_miss(const struct judge *judge, struct finding finding, const struct load *definer)
{
    finding.override = judge->use->override;
    finding.binary = finding.binary ? finding.binary : judge->load->binary;
    finding.use = binary_use(finding.binary, finding.override);
    const struct use *landing = definer ? binary_use(definer->binary, finding.override) : NULL;
    if (landing && landing->definition) {
        const struct definition *definition = landing->definition;
        finding.definer = definer->binary;
        if (!finding.why_unforced)
            finding.why_unforced =
                definition->refusal ? definition->refusal : scope_why_unforced(&judge->scope, definer, landing);
        finding.can_be_forced = !finding.why_unforced;
        if (judge->result->is_forced && finding.can_be_forced && definition->is_planned) {
            note_reached(judge, finding.cause == CAUSE_SHADOWED ? judge->load->binary : finding.binary);
            return;
        }
    }
    finding_explain(judge->result, &finding);
}

static bool is_same_code(const struct load *definer, const struct override *override, const char *version)
{
    for (const struct variant *variant = definer ? load_export(definer, override)->variants : NULL; variant;
         variant = variant->next)
        if (variant->version && strcmp(variant->version, version) == 0)
            return true;
    return false;
}

/* A relocation, or a dlsym that searches as one does. */
static void judge_import(const struct judge *judge)
{
    const struct load *load = judge->load;
    const struct use *use = judge->use;
    const struct definition *own = load_export(load, use->override);
    const struct load *nearer = (load->flags & LOAD_WITH_DEEPBIND) && !use->is_rebound
                                    ? scope_group_definer(&judge->scope, judge->index, use->override)
                                    : NULL;
    const struct load *earlier = scope_definer(&judge->scope, use->override, true);
    if (own && (own->is_protected || load->binary->is_symbolic) && !(load->flags & LOAD_OF_EXECUTABLE)) {
        note_miss(judge, (struct finding){.cause = own->is_protected ? CAUSE_PROTECTED : CAUSE_BOUND_LOCALLY}, load);
    } else if (nearer) {
        note_miss(judge, (struct finding){.cause = CAUSE_DEEPBIND, .definer = nearer->binary, .can_be_forced = true},
                  own ? nearer : NULL);
    } else if (earlier) {
        note_miss(judge, (struct finding){.cause = CAUSE_SHADOWED, .binary = earlier->binary}, earlier);
    } else {
        if (use->is_imported || use->lookup.is_seen)
            note_reached(judge, load->binary);
        if (!use->unserved_version)
            return;
        const struct load *definer = scope_definer(&judge->scope, use->override, false);
        struct finding finding = {.cause = CAUSE_VERSION_MISMATCH, .other_name = use->unserved_version};
        if (!is_same_code(definer, use->override, use->unserved_version))
            finding.why_unforced = "that version has other code, and may take other arguments";
        note_miss(judge, finding, definer);
    }
}

static void judge_variants(const struct judge *judge)
{
    for (const struct variant *variant = judge->use->definition->variants; variant; variant = variant->next) {
        uint64_t key = hash_string(variant->name, 0);
        VECTOR_FOR_EACH (load, &judge->scope) {
            if (variant->version || *load == judge->load || ((*load)->flags & LOAD_IN_OTHER_NAMESPACE) ||
                !table_find(&(*load)->binary->imports, key))
                continue;
            struct finding finding = {.cause = CAUSE_RENAMED, .binary = (*load)->binary, .other_name = variant->name};
            finding.why_unforced = variant->leads_to_it ? NULL : "that function has code of its own";
            note_miss(judge, finding, judge->load);
        }
    }
}

static void judge_definition(const struct judge *judge)
{
    const struct load *load = judge->load;
    const struct definition *definition = judge->use->definition;
    /* libc refers to most of its functions somewhere, so there only the calls that were made count. */
    bool is_watched = (load->flags & LOAD_OF_LIBC) && definition->is_planned && !definition->refusal;
    if ((load->flags & LOAD_OF_EXECUTABLE) && (definition->is_exported || definition->is_global))
        note_miss(judge, (struct finding){.cause = CAUSE_SHADOWED}, load);
    else if (!definition->is_exported)
        note_miss(judge, (struct finding){.cause = CAUSE_NOT_EXPORTED}, load);
    else if (definition->reference_count && !is_watched)
        note_miss(judge, (struct finding){.cause = definition->is_protected ? CAUSE_PROTECTED : CAUSE_BOUND_LOCALLY},
                  load);
    judge_variants(judge);
}

static const struct load *libc_of(const scope_list *scope)
{
    VECTOR_FOR_EACH (load, scope)
        if ((*load)->flags & LOAD_OF_LIBC)
            return *load;
    return NULL;
}

static void judge_use(const struct judge *judge)
{
    const struct use *use = judge->use;
    bool is_imported = use->is_imported || use->unserved_version || use->lookup.is_seen;
    if (judge->load->flags & LOAD_IN_OTHER_NAMESPACE) {
        if (is_imported || (use->definition && use->definition->reference_count && !judge->load->binary->is_libc))
            note_miss(judge, (struct finding){.cause = CAUSE_OTHER_NAMESPACE}, NULL);
        return;
    }
    if (is_imported)
        judge_import(judge);
    bool is_namesake = (use->definition || use->clone) && scope_is_namesake(&judge->scope, judge->load, use);
    if (use->definition && !is_namesake)
        judge_definition(judge);
    if (use->clone && !is_namesake && !(judge->load->flags & LOAD_OF_LIBC))
        note_miss(judge, (struct finding){.cause = CAUSE_INLINED, .other_name = use->clone}, NULL);
    if (use->is_miss_forced)
        note_reached(judge, judge->load->binary);
    else if (use->miss.is_seen)
        note_miss(judge, (struct finding){.cause = CAUSE_DLSYM_HANDLE, .seen = &use->miss, .can_be_forced = true},
                  NULL);
    struct finding bypass = {.cause = CAUSE_BOUND_LOCALLY, .seen = &use->bypass};
    if (libc_allocator_calls(use->override->name))
        bypass.why_unforced = "malloc calls it, at moments when the override could not allocate";
    if (use->bypass.is_seen && libc_of(&judge->scope))
        note_miss(judge, bypass, libc_of(&judge->scope));
}

/* With nothing else to explain how a call got into libc's function, it was a jump of libc's own. */
static void judge_arrival(const struct judge *judge)
{
    const struct use *use = judge->use;
    if (use->arrival.is_seen && !use->override->verdict->problems.count && libc_of(&judge->scope))
        note_miss(judge, (struct finding){.cause = CAUSE_BOUND_LOCALLY, .seen = &use->arrival}, libc_of(&judge->scope));
}

static void judge_images(struct survey *survey, void (*judge_one)(const struct judge *judge))
{
    VECTOR_FOR_EACH (last, &survey->tree.loads) {
        struct judge judge = {.result = survey->result};
        if ((*last)->is_followed || ((*last)->flags & LOAD_WITHOUT_LIBRARY))
            continue;
        bool has_scope = scope_of(*last, &judge.scope);
        survey->result->is_out_of_memory |= !has_scope;
        for (; has_scope && judge.index < judge.scope.count; judge.index++) {
            judge.load = judge.scope.items[judge.index];
            VECTOR_FOR_EACH (use, &judge.load->binary->uses) {
                judge.use = *use;
                if (judge.use->override->versions)
                    judge_one(&judge);
            }
        }
        free(judge.scope.items);
    }
}

static bool add_verdict(struct preload_result *result, struct override *override)
{
    struct verdict *verdict = override->verdict = arena_allocate(&result->arena, sizeof *verdict);
    if (!verdict || !VECTOR_ADD(&result->verdicts, verdict))
        return false;
    bool is_mangled = !override->is_known && override->lookalike;
    verdict->name = result_print(result, "%s", is_mangled ? override->lookalike : override->name);
    verdict->function = result_print(result, "%s", override->function);
    if (!override->versions || is_mangled)
        finding_explain(result, &(struct finding){.cause = is_mangled ? CAUSE_OVERRIDE_MANGLED : CAUSE_OVERRIDE_HIDDEN,
                                                  .override = override});
    return true;
}

static int compare_verdicts(const void *left, const void *right)
{
    const struct verdict *a = *(struct verdict *const *)left;
    const struct verdict *b = *(struct verdict *const *)right;
    int ranks[] = {verdict_is_unused(a) ? EFFECT_FULL + 1 : (int)verdict_effect(a),
                   verdict_is_unused(b) ? EFFECT_FULL + 1 : (int)verdict_effect(b)};
    int order = strcmp(a->function, b->function);
    return ranks[0] != ranks[1] ? COMPARE(ranks[0], ranks[1]) : order ? order : strcmp(a->name, b->name);
}

void survey_judge(struct survey *survey)
{
    struct preload_result *result = survey->result;
    VECTOR_FOR_EACH (override, &survey->library->overrides) {
        bool is_meant = (*override)->versions || ((*override)->is_known && !(*override)->is_called_by_library);
        if (is_meant && !add_verdict(result, *override)) {
            result->is_out_of_memory = true;
            return;
        }
    }
    if (result->is_loaded) {
        judge_images(survey, judge_use);
        judge_images(survey, judge_arrival);
        inlined_search(survey);
    }
    VECTOR_FOR_EACH (override, &survey->library->overrides) {
        const struct verdict *verdict = (*override)->verdict;
        if (result->is_loaded && verdict && !verdict->reached_from.count && !verdict->problems.count)
            finding_explain(result, &(struct finding){.cause = CAUSE_UNUSED, .override = *override});
    }
    VECTOR_SORT(&result->verdicts, compare_verdicts);
}
