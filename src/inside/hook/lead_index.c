#include "inside/hook/lead_index.h"

#include "core/arch/references.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/pointers.h"

enum {
    SEARCHES_BEFORE_INDEX = 24,
    LARGEST_INDEX = 256 << 20,
    LONGEST_SPAN = 32 /* more than a patch displaces */
};

enum lead {
    BY_CALL = 1 << REFERENCE_CALL,
    BY_JUMP = 1 << REFERENCE_JUMP,
    BY_POINTER = 4
};

/* A range of code, and a set of enum lead for each of its bytes. */
struct leads {
    uint64_t low, size;
    uint8_t *sets;
};

typedef void finder(const struct image *image, struct cursor code, const struct leads *leads);

static struct {
    struct leads leads;
    unsigned searches[2]; /* of the code, and of the pointers */
} known;

void lead_index_drop(void)
{
    if (known.leads.sets)
        system_free(known.leads.sets, known.leads.size);
    memset(&known, 0, sizeof known);
}

static void find_branches(const struct image *image, struct cursor code, const struct leads *leads)
{
    (void)image;
    struct reference_search search = {
        .code = code, .low = leads->low, .size = leads->size, .wants_only_branches = true};
    for (struct code_reference found; code_next_far_reference(&search, &found);)
        if (found.kind <= REFERENCE_JUMP)
            leads->sets[found.to - leads->low] |= (uint8_t)(1U << found.kind);
}

static void mark_pointer(uint8_t *sets, uint64_t offset)
{
    sets[offset] |= BY_POINTER;
}

static void find_pointers(const struct image *image, struct cursor code, const struct leads *leads)
{
    (void)code;
    image_find_pointers(image, (struct pointer_search){leads->low, leads->size, true, mark_pointer, leads->sets});
}

static bool is_led_to(const struct image *image, uint64_t address, uint64_t size, unsigned wanted)
{
    struct cursor code = image_bytes_from(image, image->bias + image_segment_at(image, address)->p_vaddr);
    if (code.address != known.leads.low) {
        lead_index_drop();
        known.leads = (struct leads){code.address, code.left, NULL};
    }
    finder *find = wanted == BY_POINTER ? find_pointers : find_branches;
    unsigned earlier = known.searches[wanted == BY_POINTER]++;
    if (earlier == SEARCHES_BEFORE_INDEX && known.leads.size <= LARGEST_INDEX) {
        known.leads.sets = known.leads.sets ? known.leads.sets : system_allocate(known.leads.size);
        if (known.leads.sets)
            find(image, code, &known.leads);
        else
            known.searches[wanted == BY_POINTER] = 0;
    }
    uint8_t few[LONGEST_SPAN] = {0};
    struct leads leads = {address, LESSER(size, sizeof few), few};
    if (earlier >= SEARCHES_BEFORE_INDEX && known.leads.sets)
        leads = known.leads;
    else
        find(image, code, &leads);
    for (uint64_t at = address - leads.low; at < address - leads.low + size && at < leads.size; at++)
        if (leads.sets[at] & wanted)
            return true;
    return false;
}

bool branch_leads_to(const struct image *image, uint64_t address, uint64_t size, bool counts_calls)
{
    return is_led_to(image, address, size, BY_JUMP | (counts_calls ? BY_CALL : 0));
}

bool pointer_leads_to(const struct image *image, uint64_t address)
{
    return is_led_to(image, address, 1, BY_POINTER);
}
