#include "outside/analysis/preload/survey.h"

#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/analysis/preload/libc_names.h"
#include "outside/control/requests.h"
#include "outside/support/files.h"

#include <limits.h>

static void note_unreadable(struct survey *survey, const struct binary *binary)
{
    if (!binary->is_read)
        result_add_blind_spot(survey->result, binary->module->path,
                              "it has been replaced or deleted, or cannot be read");
}

static void read_parts(struct survey *survey, struct binary *binary, unsigned parts)
{
    if (!(binary->unread & parts))
        return;
    survey->result->is_out_of_memory |= !binary_read(binary, survey->library, parts);
    note_unreadable(survey, binary);
}

void survey_read_next(struct survey *survey)
{
    read_parts(survey, survey->put_off.items[survey->caught_up++], ALL_PARTS);
}

void survey_catch_up(struct survey *survey)
{
    while (survey_is_behind(survey))
        survey_read_next(survey);
}

/* The files that the program starts with stay mapped until it ends or execs, so it need not wait for more of them than
 * its patches depend on. Any other may be overwritten soon after, and one that is not held open may be deleted. False
 * when out of memory. */
static bool read_or_put_off(struct survey *survey, struct binary *binary, const struct override_request *request)
{
    bool is_of_program = request->head.pid == survey->result->pid;
    if (is_of_program && (request->flags & (LOAD_OF_EXECUTABLE | LOAD_BEGINS_GROUP))) {
        survey->is_starting = request->flags & LOAD_OF_EXECUTABLE;
        if (survey->is_starting)
            survey_catch_up(survey);
    }
    if (!is_of_program || !survey->is_starting || !binary->stamp) {
        read_parts(survey, binary, ALL_PARTS);
        return true;
    }
    read_parts(survey, binary, survey->result->is_forced || binary->is_libc ? PART_DEFINITIONS : 0);
    return !binary->unread || VECTOR_ADD(&survey->put_off, binary);
}

static struct binary *binary_add(struct survey *survey, const char *path, const struct build_id *id, int pid,
                                 uint32_t flags)
{
    struct module *module = module_set_add(&survey->modules, path, id, pid);
    struct binary *binary = module ? table_find(&survey->binaries, (uintptr_t)module) : NULL;
    if (binary || !module || !(binary = calloc(1, sizeof *binary)))
        return binary;
    *binary = (struct binary){.module = module, .is_libc = flags & LOAD_OF_LIBC};
    if (!table_add(&survey->binaries, (uintptr_t)module, binary)) {
        free(binary);
        return NULL;
    }
    if (flags & LOAD_OF_LIBRARY) {
        binary->is_read = strcmp(id->hex, survey->library->build_id.hex) == 0;
        note_unreadable(survey, binary);
    } else {
        binary->unread = ALL_PARTS;
        binary->stamp = module->fd >= 0 ? file_stamp_of(module->fd) : 0;
    }
    return binary;
}

static struct binary *binary_of(struct survey *survey, const struct override_request *request)
{
    struct build_id id = build_id_from(request->module.build_id, request->module.build_id_size);
    return binary_add(survey, request->module.path, &id, request->head.pid, request->flags);
}

void survey_expect(struct survey *survey, const char *program)
{
    char path[PATH_MAX];
    CLEANUP(linked_file_close) struct linked_file linked = {0};
    if (!realpath(program, path) || linked_file_open(&linked, file_open_regular(path), path, NULL) != GRAPNEL_OK ||
        !linked_file_is_program(&linked))
        return;
    struct binary *binary = binary_add(survey, path, &linked.file.build_id, survey->result->pid, 0);
    if (binary)
        read_parts(survey, binary, PART_DEFINITIONS);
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
    return !survey->result->is_out_of_memory &&
           (survey->result->is_forced ? binary->uses.count : binary->has_definitions && binary->is_libc);
}

/* A library that defines the function mostly imports it too, so those go first. */
static void look_for_importer(struct survey *survey, const scope_list *scope, const struct load *load,
                              const struct use *use)
{
    VECTOR_FOR_EACH (other, scope)
        if (*other != load && load_export(*other, use->override) && scope_is_namesake(scope, load, use))
            read_parts(survey, (*other)->binary, ALL_PARTS);
    while (survey_is_behind(survey) && scope_is_namesake(scope, load, use))
        survey_read_next(survey);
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
        if (definition && scope_needs_imports(load, use))
            look_for_importer(survey, scope, load, use);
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

static bool take_module(struct survey *survey, struct override_request *request, uint32_t number)
{
    struct binary *binary = binary_of(survey, request);
    if (!binary || !read_or_put_off(survey, binary, request))
        return false;
    const struct load *load =
        load_tree_add(&survey->tree, load_tree_find(&survey->tree, request->image), binary, request->flags);
    request->image = load ? load->number : 0;
    request->with_patches |= (uint32_t)may_have_patches(survey, binary) << number;
    return load != NULL;
}

static bool take_modules(struct survey *survey, struct override_request *request)
{
    uint32_t shared_flags =
        request->flags & ~(uint32_t)(LOAD_OF_EXECUTABLE | LOAD_OF_LIBRARY | LOAD_OF_LIBC | LOAD_BEGINS_GROUP);
    request->with_patches = 0;
    bool is_whole = take_module(survey, request, 0);
    for (uint32_t i = 0; i < request->other_count && i < OTHERS_PER_REQUEST; i++) {
        const struct other_module *other = &request->others[i];
        request->flags = shared_flags | other->flags;
        request->module.build_id_size = other->build_id_size;
        memcpy(request->module.build_id, other->build_id, sizeof other->build_id);
        text_copy(request->module.path, sizeof other->path, other->path);
        is_whole &= take_module(survey, request, i + 1);
    }
    return is_whole;
}

/* False when out of memory. */
static bool answer(struct survey *survey, struct override_request *request)
{
    request->patch_count = 0;
    if (request->kind == TELL_MODULE)
        return take_modules(survey, request);
    struct binary *binary = binary_of(survey, request);
    struct load *last = load_tree_find(&survey->tree, request->image);
    if (!binary)
        return false;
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
    survey->answers++;
    request->module.path[ROW_PATH_SIZE - 1] = request->refusal[sizeof request->refusal - 1] = '\0';
    survey->result->is_out_of_memory |= !answer(survey, request);
}

bool survey_answer(struct survey *survey, struct recording *recording)
{
    survey->answers = 0;
    requests_answer(recording, answer_copy, survey);
    return survey->answers;
}

void survey_free(struct survey *survey)
{
    free(survey->put_off.items);
    load_tree_free(&survey->tree);
    table_free(&survey->binaries, binary_free);
    module_set_free(&survey->modules);
}
