#include "outside/analysis/preload/survey.h"

#include "core/base/macros.h"
#include "outside/analysis/preload/libc_names.h"
#include "outside/control/requests.h"

static struct binary *binary_of(struct survey *survey, const struct override_request *request)
{
    struct build_id id = build_id_from(request->module.build_id, request->module.build_id_size);
    struct module *module = module_set_add(&survey->modules, request->module.path, &id, request->head.pid);
    struct binary *binary = module ? table_find(&survey->binaries, (uintptr_t)module) : NULL;
    if (binary || !module || !(binary = calloc(1, sizeof *binary)))
        return binary;
    *binary = (struct binary){.module = module, .is_libc = request->flags & LOAD_OF_LIBC};
    if (!table_add(&survey->binaries, (uintptr_t)module, binary)) {
        free(binary);
        return NULL;
    }
    bool is_library = request->flags & LOAD_OF_LIBRARY;
    if (is_library)
        binary->is_read = strcmp(id.hex, survey->library->build_id.hex) == 0;
    else if (!binary_read(binary, survey->library))
        return NULL;
    if (!binary->is_read)
        result_add_blind_spot(survey->result, module->path, "it has been replaced or deleted, or cannot be read");
    return binary;
}

static bool has_library(const scope_list *scope)
{
    VECTOR_FOR_EACH (load, scope)
        if ((*load)->flags & LOAD_OF_LIBRARY)
            return (*load)->binary->is_read;
    return false;
}

static bool is_excepted(const struct survey *survey, const struct binary *binary, const struct override *override)
{
    const char *const names[] = {override->name, override->function, binary->module->path, binary->module->short_name};
    for (size_t i = 0; survey->except && i < LENGTH_OF(names); i++)
        if (pattern_matches(survey->except, names[i]))
            return true;
    return false;
}

/* `why` patches only libc, to see which of its many calls to itself are made. */
static bool may_have_patches(const struct survey *survey, const struct binary *binary)
{
    return survey->result->is_forced ? binary->uses.count : binary->has_definitions && binary->is_libc;
}

static void plan_patches(struct survey *survey, const scope_list *scope, struct binary *binary,
                         struct override_request *request)
{
    const struct load *load = NULL;
    VECTOR_FOR_EACH (each, scope)
        if ((*each)->binary == binary)
            load = *each;
    if (!load || !has_library(scope) || !may_have_patches(survey, binary))
        return;
    for (; request->next_patch < binary->uses.count && request->patch_count < PATCHES_PER_REQUEST;
         request->next_patch++) {
        struct use *use = binary->uses.items[request->next_patch];
        /* It takes the function from a definition that may be one that cannot be patched. */
        if (survey->result->is_forced && (load->flags & LOAD_WITH_DEEPBIND) &&
            !(load->flags & LOAD_IN_OTHER_NAMESPACE) && use->symbol && !use->unserved_version && !use->definition &&
            !is_excepted(survey, binary, use->override)) {
            use->is_rebound = true;
            request->patches[request->patch_count++] =
                (struct override_patch){.symbol = use->symbol, .is_of_imports = true};
        }
        struct definition *definition = use->definition;
        if (!definition || scope_why_unforced(scope, load, use))
            continue;
        if (is_excepted(survey, binary, use->override)) {
            definition->refusal = "--except leaves it out";
            continue;
        }
        definition->is_planned = true;
        request->patches[request->patch_count++] = (struct override_patch){definition->offset,
                                                                           definition->symbol,
                                                                           false,
                                                                           definition->is_ifunc,
                                                                           definition->is_called_directly,
                                                                           libc_allocator_calls(use->override->name)};
    }
}

static bool note_refusal(struct binary *binary, const struct override_request *request)
{
    /* The engine's message is "cannot hook ADDRESS: REASON", and may go on with advice for its own callers. */
    const char *reason = strstr(request->refusal, ": ");
    reason = reason ? reason + 2 : request->refusal;
    VECTOR_FOR_EACH (use, &binary->uses) {
        struct definition *definition = (*use)->definition;
        if (definition && definition->offset == request->offset && !definition->refusal &&
            !(definition->refusal = arena_string(&binary->arena, reason, strcspn(reason, "\n"))))
            return false;
    }
    return true;
}

static bool note_sighting(struct survey *survey, struct binary *binary, struct override_request *request)
{
    struct override *override = table_find(&survey->library->by_symbol, request->symbol);
    struct use *use = override ? binary_add_use(binary, override) : NULL;
    if (!use)
        return !override;
    struct evidence *sighting = request->kind == TELL_LOOKUP   ? &use->lookup
                                : request->kind == TELL_MISS   ? &use->miss
                                : request->kind == TELL_BYPASS ? &use->bypass
                                                               : &use->arrival;
    if (!sighting->is_seen)
        *sighting = (struct evidence){true, request->offset, request->libc_offset};
    if (request->kind == TELL_MISS)
        request->patch_count = use->is_miss_forced =
            survey->result->is_forced && !is_excepted(survey, binary, override);
    override->is_known = true;
    return true;
}

/* False when out of memory. */
static bool answer(struct survey *survey, struct override_request *request)
{
    request->patch_count = 0;
    struct binary *binary = binary_of(survey, request);
    struct load *last = load_tree_find(&survey->tree, request->image);
    if (!binary)
        return false;
    if (request->kind == TELL_MODULE) {
        const struct load *load = load_tree_add(&survey->tree, last, binary, request->flags);
        request->image = load ? load->number : 0;
        request->patch_count = may_have_patches(survey, binary);
        return load != NULL;
    }
    if (request->kind == ASK_PATCHES) {
        scope_list scope;
        bool has_scope = scope_of(last, &scope);
        if (has_scope)
            plan_patches(survey, &scope, binary, request);
        free(scope.items);
        return has_scope;
    }
    return request->kind == TELL_REFUSAL ? note_refusal(binary, request) : note_sighting(survey, binary, request);
}

static void answer_copy(void *copy, void *context)
{
    struct survey *survey = context;
    struct override_request *request = copy;
    request->module.path[ROW_PATH_SIZE - 1] = request->refusal[sizeof request->refusal - 1] = '\0';
    survey->result->is_out_of_memory |= !answer(survey, request);
}

void survey_answer(struct survey *survey, struct recording *recording)
{
    requests_answer(recording, answer_copy, survey);
}

void survey_free(struct survey *survey)
{
    load_tree_free(&survey->tree);
    table_free(&survey->binaries, binary_free);
    module_set_free(&survey->modules);
}
