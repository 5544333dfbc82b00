#include "inside/hook/target.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/image/exports.h"
#include "core/image/own_module.h"
#include "core/unwind/eh_frame.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    MAX_SYMBOL_LENGTH = 1024,
    FUNCTION_ALIGNMENT = 16
};

struct request {
    char text[MAX_SYMBOL_LENGTH]; /* the symbol, cut into the three below */
    const char *module, *name, *version;
    Elf64_Sym found;
    uintptr_t bias;
};

/* Ends `string` at `separator`, and returns what followed; NULL if there is none. */
static char *cut_at(char *string, char separator)
{
    char *end = string + (text_find(string, separator) - string);
    if (!*end)
        return NULL;
    *end = '\0';
    return end + 1;
}

static bool module_is(const char *path, const char *wanted)
{
    const char *file_name = text_file_name(path);
    const char *rest = text_after(file_name, wanted);
    return strcmp(path, wanted) == 0 || (rest && (!*rest || rest == file_name + text_short_name_length(file_name)));
}

static bool search_module(const char *path, const struct image *image, void *context)
{
    struct request *request = context;
    bool is_vdso = image_segment_at(image, getauxval(AT_SYSINFO_EHDR)) != NULL;
    request->bias = image->bias;
    return (request->module ? module_is(path, request->module) : !is_vdso) &&
           image_find_export(image, request->name, request->version, &request->found);
}

enum grapnel_status hook_target_find(const char *symbol, struct hook_target *target, struct grapnel_error *error)
{
    struct request request = {0};
    if (strlen(symbol) >= sizeof request.text)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", symbol, ": the name is too long\n",
                    "give the function's address instead");
    text_copy(request.text, sizeof request.text, symbol);
    char *name = cut_at(request.text, '!');
    request.module = name ? request.text : NULL;
    name = name ? name : request.text;
    request.name = name;
    request.version = cut_at(name, '@');
    if (request.version && *request.version == '@')
        request.version++;

    if (!own_modules_search(search_module, &request))
        return FAIL(error, GRAPNEL_NOT_FOUND, "cannot hook ", symbol, ": no loaded module exports it\n",
                    "load its library first, or give the function's address");
    *target = (struct hook_target){request.bias + request.found.st_value, request.found.st_size};
    switch (ELF64_ST_TYPE(request.found.st_info)) {
    case STT_GNU_IFUNC:
        *target = (struct hook_target){((uintptr_t(*)(void))target->address)(), 0};
        return GRAPNEL_OK;
    case STT_FUNC:
    case STT_NOTYPE:
        return GRAPNEL_OK;
    default:
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", symbol, ": it is data, not a function");
    }
}

static void describe_previous(const struct image *image, struct patch_function *function)
{
    uintptr_t address = function->code.address;
    struct frame_entry entry;
    for (uintptr_t gap = 1; gap <= FUNCTION_ALIGNMENT; gap++) {
        if (!eh_frame_find(image, address - gap, &entry))
            continue;
        if (entry.end <= address) {
            struct cursor rest = image_bytes_from(image, entry.start);
            function->previous = cursor_split(&rest, address - entry.start);
            function->previous_size = entry.end - entry.start;
        }
        return;
    }
}

const char *hook_target_describe(struct hook_target target, struct patch_function *function, int *protection)
{
    struct own_module module;
    struct image image;
    const Elf64_Phdr *segment = NULL;
    if (own_module_find(target.address, &module) && own_module_image(&module, &image))
        segment = image_segment_at(&image, target.address);
    if (!segment || !(segment->p_flags & PF_X) || !(segment->p_flags & PF_R))
        return "it is not in the code of a loaded module";
    *protection = PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : 0);

    *function = (struct patch_function){.code = image_bytes_from(&image, target.address), .size = target.size};
    struct frame_entry entry;
    if (!function->size && eh_frame_find(&image, target.address, &entry) && entry.start == target.address)
        function->size = entry.end - entry.start;
    if (!function->size || function->size > function->code.left)
        return "no symbol or unwind table shows a function that starts there";
    describe_previous(&image, function);
    return NULL;
}
