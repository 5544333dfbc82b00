#include "outside/analysis/preload/result.h"

#include "core/base/hash.h"

#include <stdarg.h>

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {
        [CAUSE_BOUND_LOCALLY] = "bound-locally",
        [CAUSE_PROTECTED] = "protected",
        [CAUSE_NOT_EXPORTED] = "not-exported",
        [CAUSE_INLINED] = "inlined",
        [CAUSE_RENAMED] = "renamed",
        [CAUSE_SHADOWED] = "shadowed",
        [CAUSE_OVERRIDE_HIDDEN] = "override-hidden",
        [CAUSE_OVERRIDE_MANGLED] = "override-mangled",
        [CAUSE_VERSION_MISMATCH] = "version-mismatch",
        [CAUSE_DEEPBIND] = "deepbind",
        [CAUSE_OTHER_NAMESPACE] = "other-namespace",
        [CAUSE_DLSYM_HANDLE] = "dlsym-handle",
        [CAUSE_UNUSED] = "unused",
        [CAUSE_STATIC_EXECUTABLE] = "static-executable",
        [CAUSE_WRONG_ARCHITECTURE] = "wrong-architecture",
        [CAUSE_NOT_FOUND] = "not-found",
        [CAUSE_MISSING_DEPENDENCY] = "missing-dependency",
        [CAUSE_SECURE_EXECUTION] = "secure-execution",
        [CAUSE_ENVIRONMENT_CLEARED] = "environment-cleared",
    };
    return names[cause];
}

enum effect verdict_effect(const struct verdict *verdict)
{
    return !verdict->reached_from.count ? EFFECT_NONE : verdict->problems.count ? EFFECT_PARTIAL : EFFECT_FULL;
}

const char *effect_name(enum effect effect)
{
    return (const char *const[]){"none", "partial", "full"}[effect];
}

bool verdict_is_unused(const struct verdict *verdict)
{
    return verdict->problems.count && verdict->problems.items[0].cause == CAUSE_UNUSED;
}

const char *result_print(struct preload_result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *copy = arena_print_list(&result->arena, format, arguments);
    va_end(arguments);
    result->is_out_of_memory |= !copy;
    return copy ? copy : "";
}

bool result_is_news(struct preload_result *result, const void *list, unsigned kind, const char *topic)
{
    uint64_t key = hash_string(topic, (uintptr_t)list << 8 | kind);
    if (table_find(&result->said, key))
        return false;
    result->is_out_of_memory |= !table_add(&result->said, key, result);
    return true;
}

void result_add_path(struct preload_result *result, path_list *list, const char *path)
{
    if (result_is_news(result, list, 0, path))
        result->is_out_of_memory |= !VECTOR_ADD(list, result_print(result, "%s", path));
}

void result_add_problem(struct preload_result *result, problem_list *list, struct problem problem)
{
    if (!result_is_news(result, list, problem.cause, problem.module ? problem.module : ""))
        return;
    problem.module = problem.module ? result_print(result, "%s", problem.module) : NULL;
    result->is_out_of_memory |= !VECTOR_ADD(list, problem);
}

void result_add_blind_spot(struct preload_result *result, const char *path, const char *because)
{
    if (result_is_news(result, &result->unobserved, 0, path))
        result->is_out_of_memory |=
            !VECTOR_ADD(&result->unobserved,
                        (struct blind_spot){result_print(result, "%s", path), result_print(result, "%s", because)});
}

bool preload_result_passes(const struct preload_result *result)
{
    VECTOR_FOR_EACH (verdict, &result->verdicts)
        if ((*verdict)->problems.count && !verdict_is_unused(*verdict))
            return false;
    return result->is_loaded && !result->problems.count;
}

bool preload_result_is_complete(const struct preload_result *result)
{
    return !result->unobserved.count && !result->lost;
}

void preload_result_free(struct preload_result *result)
{
    VECTOR_FOR_EACH (verdict, &result->verdicts) {
        free((*verdict)->reached_from.items);
        free((*verdict)->problems.items);
    }
    free(result->verdicts.items);
    free(result->problems.items);
    free(result->unobserved.items);
    free(result->without_debug_info.items);
    proc_list_free(&result->alive);
    table_free(&result->said, NULL);
    arena_free(&result->arena);
}
