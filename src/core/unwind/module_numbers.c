#include "core/unwind/module_numbers.h"

#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/system.h"

enum {
    MODULE_CAPACITY = 4096
};

/* Its mark is the build id, or else the program headers. That must lie in the first page, which is mapped whatever
 * module starts there. */
struct known_module {
    _Atomic uintptr_t start; /* written last */
    uint64_t mark_hash;
    uint16_t mark_offset, mark_size;
    uint16_t number;
};

static struct known_module modules[MODULE_CAPACITY];
static _Atomic uint32_t module_count;

static bool is_same_module(const struct known_module *known, const struct own_module *loaded)
{
    return known->start == loaded->start &&
           hash_bytes((const uint8_t *)loaded->start + known->mark_offset, known->mark_size, 0) == known->mark_hash;
}

bool module_is_still_at(uint16_t number, uintptr_t address)
{
    struct own_module loaded;
    return own_module_find(address, &loaded) && is_same_module(&modules[number % MODULE_CAPACITY], &loaded);
}

static bool is_in_first_page(struct cursor mark, const struct own_module *loaded)
{
    return mark.left && mark.left <= SMALL_PAGE && mark.address - loaded->start <= SMALL_PAGE - mark.left;
}

uint16_t module_number(const struct own_module *loaded, const struct image *image)
{
    if (own_module_is_permanent(loaded))
        return MODULE_PERMANENT;
    for (uint32_t i = LESSER(module_count, MODULE_CAPACITY - 1); i > 0; i--)
        if (is_same_module(&modules[i], loaded))
            return modules[i].number;

    struct cursor mark = image_build_id(image);
    bool is_anonymous = !is_in_first_page(mark, loaded);
    if (is_anonymous)
        mark = memory_cursor(&own_memory, (uintptr_t)image->segments, image->segment_count * sizeof *image->segments);
    uint32_t index = is_in_first_page(mark, loaded) ? take_index(&module_count, MODULE_CAPACITY) : 0;
    if (!index)
        return MODULE_UNNUMBERED;
    struct known_module *known = &modules[index];
    known->mark_hash = hash_bytes(mark.data, mark.left, 0);
    known->mark_offset = (uint16_t)(mark.address - loaded->start);
    known->mark_size = (uint16_t)mark.left;
    known->number = (uint16_t)(index | (is_anonymous ? MODULE_ANONYMOUS : 0));
    known->start = loaded->start;
    return known->number;
}
