#include "outside/analysis/trace/special_functions.h"

#include "core/base/macros.h"
#include "core/base/text.h"

static const struct {
    const char *name;
    enum function_role role;
} roles[] = {
    {"__sigsetjmp", ROLE_MARKS_STACK},
    {"longjmp", ROLE_MARKS_STACK},
    {"__longjmp_chk", ROLE_MARKS_STACK},
    {"getcontext", ROLE_MARKS_STACK},
    {"__cxa_begin_catch", ROLE_MARKS_STACK},
    {"_Unwind_Resume", ROLE_MARKS_STACK},
    {"_Unwind_DeleteException", ROLE_MARKS_STACK},
    {"vfork", ROLE_LENDS_THREAD},
    {"clone", ROLE_MARKS_STACK},
    {"posix_spawn", ROLE_MARKS_STACK},
    {"posix_spawnp", ROLE_MARKS_STACK},
    {"swapcontext", ROLE_SWAPS_CONTEXT},
    {"jump_fcontext", ROLE_SWITCHES_STACK},
};

enum function_role special_role(const char *symbol)
{
    for (size_t i = 0; i < LENGTH_OF(roles); i++)
        if (symbol[0] == roles[i].name[0] && strcmp(symbol, roles[i].name) == 0)
            return roles[i].role;
    return ROLE_NONE;
}

static bool find_export(const struct linked_file *linked, const char *name, struct dynamic_symbol *symbol)
{
    return dynamic_find_export(&linked->dynamic, name, dynamic_hash(name), NULL, symbol) &&
           is_function_symbol(&symbol->entry);
}

bool special_list_exports(const struct linked_file *linked, function_symbol_list *list)
{
    struct dynamic_symbol symbol;
    for (size_t i = 0; i < LENGTH_OF(roles); i++)
        if (find_export(linked, roles[i].name, &symbol) &&
            !module_functions_add(linked, roles[i].name, &symbol.entry, list))
            return false;
    module_functions_sort(list);
    return true;
}

static bool is_among(const char *symbol, const char *const *names, size_t count, bool is_prefix)
{
    for (size_t i = 0; i < count; i++) {
        const char *rest = text_after(symbol, names[i]);
        if (rest && (is_prefix || !*rest))
            return true;
    }
    return false;
}

bool special_is_no_function(const char *symbol)
{
    static const char *const names[] = {"_start",
                                        "_init",
                                        "_fini",
                                        "frame_dummy",
                                        "register_tm_clones",
                                        "deregister_tm_clones",
                                        "__do_global_dtors_aux",
                                        "_dl_relocate_static_pie",
                                        "call_weak_fn",
                                        "__wrap_main",
                                        "init_have_lse_atomics",
                                        "__libc_start_main",
                                        "__cxa_finalize",
                                        "__gmon_start__",
                                        "_ITM_registerTMCloneTable",
                                        "_ITM_deregisterTMCloneTable",
                                        "mcount",
                                        "_mcount",
                                        "__fentry__"};
    /* These are entered with more registers in use than a call leaves: the loader's, libgcc's, and the linkers'
     * veneers. */
    static const char *const prefixes[] = {"_dl_tlsdesc_",       "_dl_runtime_", "__aarch64_", "__arm_",
                                           "__CortexA53843419_", "__AArch64",    "e843419@",   "__erratum_"};
    const char *veneer = text_after(symbol, "__") ? strstr(symbol, "_veneer") : NULL;
    return strstr(symbol, ".cold") || strstr(symbol, "$plt") || strstr(symbol, "$thunk") || veneer ||
           is_among(symbol, prefixes, LENGTH_OF(prefixes), true) || is_among(symbol, names, LENGTH_OF(names), false);
}

const char *special_why_untraceable(const char *symbol)
{
    static const char *const thunks[] = {"__x86_indirect_thunk", "__x86_return_thunk", "__llvm_retpoline",
                                         "__morestack", "OUTLINED_FUNCTION_"};
    static const char *const needed[] = {"_dl_find_object", "getauxval", "__getauxval"};
    return is_among(symbol, thunks, LENGTH_OF(thunks), true) || special_is_of_v8(symbol)
               ? "it works with return addresses"
           : is_among(symbol, needed, LENGTH_OF(needed), false) ? "grapnel needs it to record a call"
                                                                : NULL;
}

const char *special_why_module_untraceable(const struct linked_file *linked)
{
    GElf_Shdr header;
    /* A build with an empty -buildid has no note. */
    return image_is_go(&linked->laid_out.image) || elf_file_section_named(&linked->file, ".go.buildinfo", &header)
               ? "it is built by Go, whose runtime moves stacks and reads their return addresses"
               : NULL;
}

bool special_is_libc(const struct linked_file *linked)
{
    struct dynamic_symbol symbol;
    return find_export(linked, "gnu_get_libc_version", &symbol);
}

bool special_exports_v8(const struct linked_file *linked)
{
    struct dynamic_symbol symbol;
    return find_export(linked, "_ZN2v82V810GetVersionEv", &symbol);
}

bool special_is_of_v8(const char *symbol)
{
    return text_after(symbol, "Builtins_");
}

bool special_never_returns(const char *symbol)
{
    static const char *const names[] = {
        "abort",       "exit",          "_exit",          "__assert_fail", "__stack_chk_fail",
        "longjmp",     "siglongjmp",    "__longjmp_chk",  "pthread_exit",  "_Unwind_Resume",
        "__cxa_throw", "__cxa_rethrow", "_ZSt9terminatev"};
    return is_among(symbol, names, LENGTH_OF(names), false) ||
           (text_after(symbol, "_ZSt") && strstr(symbol, "__throw_"));
}
