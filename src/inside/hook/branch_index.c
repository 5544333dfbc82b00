#include "inside/hook/branch_index.h"

#include "core/arch/references.h"
#include "core/base/system.h"

enum {
    SEARCHES_BEFORE_INDEX = 2,
    KINDS = 2, /* REFERENCE_CALL and REFERENCE_JUMP */
    PER_BYTE = 8 / KINDS
};

static struct {
    struct cursor code;
    unsigned searches;
    uint8_t *bits; /* for each byte of the code and each kind */
} known;

void branch_index_drop(void)
{
    if (known.bits)
        system_free(known.bits, known.code.left / PER_BYTE + 1);
    known.bits = NULL;
    known.code.address = known.searches = 0;
}

static unsigned bit_for(uint64_t offset, enum reference_kind kind)
{
    return 1U << (offset % PER_BYTE * KINDS + kind);
}

static void make_index(struct cursor code)
{
    known.bits = system_allocate(code.left / PER_BYTE + 1);
    struct reference_search search = {
        .code = code, .low = code.address, .size = code.left, .wants_only_branches = true};
    for (struct code_reference found; known.bits && code_next_far_reference(&search, &found);)
        if (found.kind <= REFERENCE_JUMP)
            known.bits[(found.to - code.address) / PER_BYTE] |= (uint8_t)bit_for(found.to - code.address, found.kind);
}

bool branch_leads_to(const struct image *image, uint64_t address, uint64_t size, bool counts_calls)
{
    struct cursor code = image_bytes_from(image, image->bias + image_segment_at(image, address)->p_vaddr);
    if (code.address != known.code.address) {
        branch_index_drop();
        known.code = code;
    }
    if (known.searches++ == SEARCHES_BEFORE_INDEX)
        make_index(code);
    enum reference_kind other = counts_calls ? REFERENCE_CALL : REFERENCE_JUMP;
    for (uint64_t at = address - code.address; known.bits && at < address - code.address + size && at < code.left; at++)
        if (known.bits[at / PER_BYTE] & (bit_for(at, REFERENCE_JUMP) | bit_for(at, other)))
            return true;
    struct reference_search search = {.code = code, .low = address, .size = size, .wants_only_branches = true};
    for (struct code_reference found; !known.bits && code_next_far_reference(&search, &found);)
        if (found.kind == REFERENCE_JUMP || found.kind == other)
            return true;
    return false;
}
