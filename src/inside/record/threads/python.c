#include "inside/record/threads/python.h"

#include "core/base/system.h"
#include "core/base/text.h"
#include "core/image/own_module.h"
#include "inside/record/modules.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/python_reader.h"

struct interpreter {
    struct own_module module;
    uint64_t identity;
    bool is_alone; /* the module is not a larger program with CPython linked into it */
    struct python_reader reader;
};

/* One that is replaced is not freed, as another thread may be reading it. */
static const struct interpreter *_Atomic adopted;

bool python_adopt(const struct own_module *module)
{
    const struct interpreter *known = adopted;
    if (known && known->identity == module_identity(module))
        return true;
    struct python_reader reader = {0};
    struct interpreter *found = python_reader_open(&reader, module) ? system_allocate(sizeof *found) : NULL;
    if (!found)
        return false;
    const char *name = text_file_name(own_module_is_executable(module) ? recorder.executable : module->map->l_name);
    bool is_alone = text_after(name, "python") || text_after(name, "libpython");
    *found = (struct interpreter){*module, module_identity(module), is_alone, reader};
    adopted = found;
    return true;
}

/* The index of its innermost frame, or 0. That frame also shows that it has not been unloaded. */
static size_t find_interpreter(const struct interpreter *python, const uintptr_t *addresses, size_t count)
{
    size_t first = 1;
    while (first < count && !own_module_holds(&python->module, addresses[first]))
        first++;
    struct own_module module;
    bool is_there =
        first < count && own_module_find(addresses[first], &module) && module_identity(&module) == python->identity;
    return is_there ? first : 0;
}

/* An allocator that starts a thread may have been called by Python's own, which must not be entered again. */
static bool is_in_allocator(uintptr_t routine)
{
    struct own_module module;
    return own_module_find(routine, &module) && own_module_export(&module, "malloc");
}

void python_origin(struct process_row *row, const uintptr_t *addresses, size_t *count, struct managed_origin *origin)
{
    const struct interpreter *python = adopted;
    size_t first = python ? find_interpreter(python, addresses, *count) : 0;
    if (!first)
        return;
    bool is_own_routine = own_module_holds(&python->module, addresses[0]);
    if (!is_own_routine && is_in_allocator(addresses[0]))
        return;
    python_read_origin(&python->reader, row, origin);
    if (origin->stack && (python->is_alone || origin->name[0]))
        *count = is_own_routine || first == 1 ? first + 1 : first;
}
