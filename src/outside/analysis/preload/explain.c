#include "outside/analysis/preload/explain.h"

#include "core/base/text.h"

#include <inttypes.h>

struct words {
    const char *detail, *fix;
};

static const char *file_name_of(const struct binary *binary)
{
    return text_file_name(binary->module->path);
}

static const char *describe_place(struct preload_result *result, const struct binary *binary, uint64_t offset,
                                  bool is_return_address, bool is_outermost)
{
    struct frame frame = {.module = binary->module, .module_offset = offset};
    result->is_out_of_memory |= frame_name(&frame, is_return_address, NULL) == GRAPNEL_NO_MEMORY;
    const struct grapnel_location *place = !frame.location ? NULL
                                           : is_outermost  ? frame_outermost(&frame)
                                                           : frame.location;
    if (!place || !place->function)
        return result_print(result, "%s+0x%" PRIx64, binary->module->short_name, offset);
    if (!place->file)
        return place->function;
    return result_print(result, "%s (%s:%u)", place->function, text_file_name(place->file), place->line);
}

static const char *describe_sighting(struct preload_result *result, const struct finding *finding)
{
    return describe_place(result, finding->binary, finding->seen->return_address, true, false);
}

/* Its symbol would be preferred anyway, and libc's debug information is slow to unpack. */
static const char *describe_libc_function(struct preload_result *result, const struct finding *finding)
{
    struct module *libc = finding->definer->module;
    const struct grapnel_location *place = NULL;
    if (module_load(libc, NULL) == GRAPNEL_OK && libc->symbols)
        grapnel_symbols_lookup(libc->symbols, finding->seen->libc_offset, GRAPNEL_RETURN_ADDRESS | GRAPNEL_SYMBOLS_ONLY,
                               &place, NULL);
    return place && place->function ? result_print(result, "%s", place->function) : "another function";
}

/* As "f (a.c:3) calls it directly, as do 2 more places". */
static const char *describe_references(struct preload_result *result, const struct finding *finding)
{
    const struct definition *definition = finding->use->definition;
    const struct local_reference *first = &definition->first_reference;
    if (!definition->reference_count)
        return "it is linked to take its own definition";
    const char *who = !first->is_in_data   ? describe_place(result, finding->binary, first->from, false, false)
                      : definition->holder ? definition->holder
                                           : "a table";
    const char *what = first->is_in_data                  ? "holds the address of its own"
                       : first->kind == REFERENCE_ADDRESS ? "takes the address of its own"
                                                          : "directly calls its own";
    size_t more = definition->reference_count - 1;
    return result_print(result, "%s %s %s%s", who, what, finding->override->function,
                        !more       ? ""
                        : more == 1 ? ", and 1 more place refers to it"
                                    : result_print(result, ", and %zu more places refer to it", more));
}

static struct words explain_bound_locally(struct preload_result *result, const struct finding *finding)
{
    const char *function = finding->override->function;
    if (finding->seen) {
        const char *outer = finding->seen->libc_offset ? describe_libc_function(result, finding) : "another function";
        return (struct words){result_print(result,
                                           "libc calls its own %s by an internal alias: from %s, for a call in %s",
                                           function, outer, describe_sighting(result, finding)),
                              "override the function of libc's that is called there too"};
    }
    const char *references = describe_references(result, finding);
    if (finding->binary->is_libc)
        return (struct words){result_print(result, "%s, by an internal alias", references),
                              "override the libc functions that use it too"};
    const char *holder = finding->use->definition->holder;
    bool is_table = holder && !text_after(holder, "_ZTV");
    return (struct words){
        result_print(result, "%s; %s", references,
                     finding->binary->is_symbolic
                         ? "the library is linked with -Bsymbolic"
                         : "that was bound when it was built, by -Bsymbolic, -Bsymbolic-functions, a dynamic list, "
                           "-fno-semantic-interposition or an internal alias"),
        result_print(
            result, "%slink %s without -Bsymbolic%s",
            is_table ? "define the table in another library than the function, such as the front library; or " : "",
            file_name_of(finding->binary),
            finding->binary->is_symbolic ? "" : " and the like, and compile it with -fsemantic-interposition")};
}

static struct words explain_protected(struct preload_result *result, const struct finding *finding)
{
    return (struct words){
        result_print(result, "it has protected visibility, so %s", describe_references(result, finding)),
        result_print(result, "give %s default visibility in %s", finding->override->function,
                     file_name_of(finding->binary))};
}

static struct words explain_not_exported(struct preload_result *result, const struct finding *finding)
{
    const char *function = finding->override->function;
    return (struct words){
        result_print(result,
                     "its %s is static, hidden or left out by a version script, so the loader never looks it up",
                     function),
        result_print(result, "export %s from a shared library: not static, with default visibility", function)};
}

static struct words explain_inlined(struct preload_result *result, const struct finding *finding)
{
    const char *function = finding->override->function;
    return (struct words){
        finding->other_name
            ? result_print(result, "the compiler made a copy of it for some callers, %s", finding->other_name)
        : !finding->inlined_at
            ? result_print(result, "the compiler worked %s into its callers, so there is no call", function)
            : result_print(result, "the compiler copied %s into %s, so there is no call", function,
                           describe_place(result, finding->binary, finding->inlined_at, false, true)),
        result_print(result,
                     "mark %s __attribute__((noipa)) for gcc or ((weak)) for clang, and build %s without "
                     "-fno-semantic-interposition",
                     function, file_name_of(finding->binary))};
}

static struct words explain_renamed(struct preload_result *result, const struct finding *finding)
{
    const char *name = finding->other_name;
    const char *reason = !finding->definer->is_libc                   ? "another name for the same code"
                         : strstr(name, "_chk") || strstr(name, "_2") ? "as _FORTIFY_SOURCE has it"
                         : strstr(name, "64")                         ? "as _FILE_OFFSET_BITS=64 has it"
                                                                      : "as libc's headers have it";
    return (struct words){result_print(result, "it calls %s in place of %s, %s", name, finding->override->name, reason),
                          result_print(result, "override %s too", name)};
}

static struct words explain_shadowed(struct preload_result *result, const struct finding *finding)
{
    const char *function = finding->override->function;
    return (struct words){
        result_print(result, "it defines %s itself, and the loader takes it before the preload", function),
        result_print(result, "have %s take %s from a shared library, or put the preload first if it is one",
                     file_name_of(finding->binary), function)};
}

static struct words explain_hidden(struct preload_result *result, const struct finding *finding)
{
    return (struct words){
        result_print(result, "the library defines %s but does not export it", finding->override->function),
        "drop `static`, mark it __attribute__((visibility(\"default\"))), and list it in any version script"};
}

static struct words explain_mangled(struct preload_result *result, const struct finding *finding)
{
    const struct override *override = finding->override;
    return (struct words){result_print(result, "the library exports %s, but the program's function is %s",
                                       override->name, override->lookalike),
                          !text_after(override->lookalike, "_Z") ? "declare the override extern \"C\""
                          : text_after(override->name, "_Z")
                              ? "give the override exactly the original's parameter types"
                              : "compile the override as C++, and not extern \"C\""};
}

static struct words explain_version(struct preload_result *result, const struct finding *finding)
{
    const struct override *override = finding->override;
    return (struct words){result_print(result, "it needs %s@%s, and the library has %s@%s", override->name,
                                       finding->other_name, override->name, override->versions->version),
                          result_print(result, "export the override with no version, or also as %s@%s", override->name,
                                       finding->other_name)};
}

static struct words explain_deepbind(struct preload_result *result, const struct finding *finding)
{
    return (struct words){result_print(result, "it was loaded with RTLD_DEEPBIND, so it takes %s from %s",
                                       finding->override->function, file_name_of(finding->definer)),
                          "drop RTLD_DEEPBIND from the dlopen"};
}

static struct words explain_namespace(struct preload_result *result, const struct finding *finding)
{
    (void)result;
    (void)finding;
    return (struct words){"dlmopen loaded it into another namespace, where LD_PRELOAD does not apply",
                          "load it with dlopen, or link it with the library"};
}

static struct words explain_handle(struct preload_result *result, const struct finding *finding)
{
    return (struct words){
        result_print(result, "%s asks dlsym for %s with a library's handle or RTLD_NEXT, which pass over preloads",
                     describe_sighting(result, finding), finding->override->name),
        "ask with RTLD_DEFAULT"};
}

static struct words explain_unused(struct preload_result *result, const struct finding *finding)
{
    if (result->problems.count)
        return (struct words){
            result_print(result, "nothing that had the library calls %s", finding->override->function),
            "first have the library load everywhere"};
    return (struct words){
        result_print(result,
                     finding->override->is_known ? "nothing that was loaded calls %s"
                                                 : "nothing that was loaded defines or calls %s",
                     finding->override->function),
        "check the name; if the source calls it, the compiler has inlined or replaced the call: build with -g, "
        "-fno-inline and -fno-builtin"};
}

static struct words (*const explainers[])(struct preload_result *, const struct finding *) = {
    [CAUSE_BOUND_LOCALLY] = explain_bound_locally,
    [CAUSE_PROTECTED] = explain_protected,
    [CAUSE_NOT_EXPORTED] = explain_not_exported,
    [CAUSE_INLINED] = explain_inlined,
    [CAUSE_RENAMED] = explain_renamed,
    [CAUSE_SHADOWED] = explain_shadowed,
    [CAUSE_OVERRIDE_HIDDEN] = explain_hidden,
    [CAUSE_OVERRIDE_MANGLED] = explain_mangled,
    [CAUSE_VERSION_MISMATCH] = explain_version,
    [CAUSE_DEEPBIND] = explain_deepbind,
    [CAUSE_OTHER_NAMESPACE] = explain_namespace,
    [CAUSE_DLSYM_HANDLE] = explain_handle,
    [CAUSE_UNUSED] = explain_unused,
};

void finding_explain(struct preload_result *result, const struct finding *finding)
{
    struct verdict *verdict = finding->override->verdict;
    const struct binary *culprit =
        finding->seen && finding->cause == CAUSE_BOUND_LOCALLY ? finding->definer : finding->binary;
    const char *module = culprit ? culprit->module->path : finding->cause == CAUSE_UNUSED ? NULL : result->library;
    if (!result_is_news(result, finding->override, finding->cause, module ? module : ""))
        return;
    struct words words = explainers[finding->cause](result, finding);
    const char *detail =
        result->is_forced && finding->why_unforced
            ? result_print(result, "%s. It could not be forced: %s", words.detail, finding->why_unforced)
            : result_print(result, "%s", words.detail);
    if (!result->is_forced && finding->can_be_forced)
        words.fix = result_print(result, "%s; or run it under `grapnel preload`", words.fix);
    result_add_problem(result, &verdict->problems, (struct problem){finding->cause, module, detail, words.fix});
}
