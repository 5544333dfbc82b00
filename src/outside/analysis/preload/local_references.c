#include "outside/analysis/preload/local_references.h"

#include "core/base/macros.h"
#include "core/unwind/whole_function.h"

struct search {
    const struct image *image;
    const struct table *targets;
    local_reference_list *found;
    uint64_t low, high;   /* of the targets */
    struct table settled; /* a set of those that need no more */
    bool wants_all, failed;
};

static void add_from_code(struct search *search, const struct code_reference *reference, struct cursor function)
{
    if (reference->kind == REFERENCE_JUMP && function.address == reference->to)
        return;
    search->failed |= !VECTOR_ADD(search->found, (struct local_reference){reference->from, reference->to,
                                                                          function.address, reference->kind, false});
    if (!search->wants_all && reference->kind != REFERENCE_ADDRESS && !table_find(&search->settled, reference->to))
        search->failed |= !table_add(&search->settled, reference->to, search);
}

static void search_code(struct search *search, struct cursor code)
{
    struct reference_search far = {.code = code, .low = search->low, .size = search->high - search->low + 1};
    struct cursor function = {0};
    struct cursor rest = {0};
    for (struct code_reference reference; code_next_far_reference(&far, &reference);) {
        if (reference.kind > REFERENCE_ADDRESS || !table_find(search->targets, reference.to) ||
            table_find(&search->settled, reference.to))
            continue;
        if (reference.from - rest.address >= rest.left)
            rest = function = whole_function_at(search->image, reference.from);
        code_skip_toward(&rest, reference.from);
        if (code_confirms_reference(rest, &reference))
            add_from_code(search, &reference, function);
    }
}

static void search_neighbours(struct search *search, uint64_t target)
{
    uint64_t first = target - LESSER(target, (uint64_t)NEAR_REFERENCE_REACH);
    for (uint64_t at = first; at < target + NEAR_REFERENCE_REACH;) {
        struct cursor function = whole_function_at(search->image, at);
        at = GREATER(at + 1, function.address + function.left);
        struct code_reference reference;
        struct cursor rest = function;
        code_skip_toward(&rest, first);
        while (code_next_near_reference(&rest, &reference) && reference.from < target + NEAR_REFERENCE_REACH)
            if (reference.to == target)
                add_from_code(search, &reference, function);
    }
}

static void add_from_data(struct search *search, uint64_t place, uint64_t value)
{
    if (value >= search->low && value <= search->high && table_find(search->targets, value))
        search->failed |=
            !VECTOR_ADD(search->found, (struct local_reference){place, value, 0, REFERENCE_ADDRESS, true});
}

static void search_relocations(struct search *search, struct cursor table)
{
    while (table.left) {
        uint64_t place = cursor_unsigned(&table, 8);
        uint64_t info = cursor_unsigned(&table, 8);
        uint64_t addend = cursor_unsigned(&table, 8);
        if (ELF64_R_SYM(info) == 0)
            add_from_data(search, place, addend);
    }
}

/* An even word is a place. An odd one is a bitmap of the 63 words that follow the last. Addends are in place. */
static void search_packed_relocations(struct search *search, struct cursor table)
{
    for (uint64_t next = 0, value; table.left;) {
        uint64_t word = cursor_unsigned(&table, sizeof word);
        uint64_t place = word & 1 ? next : word;
        next = place + (word & 1 ? 63 : 1) * sizeof word;
        for (uint64_t bits = word & 1 ? word >> 1 : 1; bits; bits >>= 1, place += sizeof word)
            if ((bits & 1) && memory_read(search->image->memory, place, &value, sizeof value))
                add_from_data(search, place, value);
    }
}

bool local_references_find(const struct linked_file *linked, const struct table *targets, bool wants_all,
                           local_reference_list *found)
{
    if (!targets->count)
        return true;
    const struct image *image = &linked->laid_out.image;
    struct search search = {
        .image = image, .targets = targets, .found = found, .low = UINT64_MAX, .wants_all = wants_all};
    for (size_t i = 0; i < targets->capacity; i++) {
        if (targets->entries[i].value) {
            search.low = LESSER(search.low, targets->entries[i].key);
            search.high = GREATER(search.high, targets->entries[i].key);
        }
    }
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            search_code(&search, image_bytes_from(image, segment->p_vaddr));
    for (size_t i = 0; i < targets->capacity; i++)
        if (targets->entries[i].value && !table_find(&search.settled, targets->entries[i].key))
            search_neighbours(&search, targets->entries[i].key);
    search_relocations(&search, linked->dynamic.relative_relocations);
    for (size_t i = 0; i < LENGTH_OF(linked->dynamic.relocations); i++)
        search_relocations(&search, linked->dynamic.relocations[i]);
    search_packed_relocations(&search, linked->dynamic.packed_relocations);
    table_free(&search.settled, NULL);
    return !search.failed;
}
