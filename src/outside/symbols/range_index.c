#include "outside/symbols/range_index.h"

#include "core/base/macros.h"

#include <string.h>

enum {
    FEW_RANGES = 32,
    FEW_SPANS = 16,
    SPANS_PER_STEP = 2
};

bool range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t rank, size_t item)
{
    return VECTOR_ADD(&index->ranges, (struct range){start, end, rank, (uint32_t)item});
}

static void sort_by_insertion(struct range *ranges, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct range moving = ranges[i];
        size_t place = i;
        for (; place && ranges[place - 1].start > moving.start; place--)
            ranges[place] = ranges[place - 1];
        ranges[place] = moving;
    }
}

static void sort_by_byte(const struct range *from, struct range *to, size_t count, unsigned shift)
{
    size_t places[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        places[(uint8_t)(from[i].start >> shift) + 1]++;
    for (size_t i = 1; i < LENGTH_OF(places); i++)
        places[i] += places[i - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(uint8_t)(from[i].start >> shift)]++] = from[i];
}

/* A radix sort: qsort of a large symbol table would take longer than all the rest of a first look-up. */
bool range_index_sort(struct range_index *index)
{
    struct range *ranges = index->ranges.items;
    size_t count = index->ranges.count;
    uint64_t varying_bits = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying_bits |= ranges[i].start ^ ranges[0].start;
        is_sorted &= ranges[i - 1].start <= ranges[i].start;
    }
    if (is_sorted || count <= FEW_RANGES) {
        sort_by_insertion(ranges, count);
        return true;
    }
    struct range *spare = calloc(count, sizeof *spare);
    if (!spare)
        return false;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(varying_bits >> shift))
            continue;
        sort_by_byte(ranges, spare, count, shift);
        struct range *sorted = spare;
        spare = ranges;
        ranges = sorted;
    }
    free(spare);
    index->ranges.items = ranges;
    index->ranges.capacity = count;
    return true;
}

/* The ranges that have started, as a heap with the winner on top. One that has ended leaves when it gets there. */
struct contenders {
    VECTOR(const struct range *) heap;
};

static bool beats(const struct range *a, const struct range *b)
{
    return a->rank != b->rank ? a->rank > b->rank : a->start != b->start ? a->start > b->start : a < b;
}

static bool contenders_add(struct contenders *contenders, const struct range *range)
{
    size_t place = contenders->heap.count;
    if (!VECTOR_ADD(&contenders->heap, range))
        return false;
    const struct range **heap = contenders->heap.items;
    for (; place && beats(range, heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = range;
    return true;
}

static const struct range *contenders_winner(struct contenders *contenders, uint64_t address)
{
    const struct range **heap = contenders->heap.items;
    while (contenders->heap.count && heap[0]->end <= address) {
        size_t count = --contenders->heap.count;
        size_t place = 0;
        for (size_t child; (child = 2 * place + 1) < count; place = child) {
            child += child + 1 < count && beats(heap[child + 1], heap[child]);
            if (!beats(heap[child], heap[count]))
                break;
            heap[place] = heap[child];
        }
        heap[place] = heap[count];
    }
    return contenders->heap.count ? heap[0] : NULL;
}

static bool cut_into_spans(struct range_index *index, struct contenders *contenders)
{
    const struct range *ranges = index->ranges.items;
    const struct range *winner = NULL;
    for (size_t next = 0, count = index->ranges.count; next < count || winner;) {
        uint64_t address = LESSER(next < count ? ranges[next].start : UINT64_MAX, winner ? winner->end : UINT64_MAX);
        contenders_winner(contenders, address); /* keeps the heap small where ranges abut */
        for (; next < count && ranges[next].start == address; next++)
            if (!contenders_add(contenders, &ranges[next]))
                return false;
        const struct range *previous = winner;
        winner = contenders_winner(contenders, address);
        struct span span = {address, winner ? (uint32_t)(winner - ranges) : NO_RANGE, winner ? winner->item : 0};
        if (winner != previous && !VECTOR_ADD(&index->spans, span))
            return false;
    }
    return true;
}

static bool make_guide(struct range_index *index)
{
    const struct span *spans = index->spans.items;
    size_t count = index->spans.count;
    if (count <= FEW_SPANS)
        return true;
    index->guide_start = spans[0].start;
    uint64_t last_offset = spans[count - 1].start - index->guide_start;
    for (index->step_shift = 0; last_offset >> index->step_shift > count / SPANS_PER_STEP;)
        index->step_shift++;
    index->step_count = (uint32_t)(last_offset >> index->step_shift) + 1;
    if (!(index->guide = calloc(index->step_count + 1, sizeof *index->guide)))
        return false;
    uint32_t span = 0;
    for (uint64_t step = 0; step < index->step_count; step++) {
        while (span + 1 < count && spans[span + 1].start - index->guide_start <= step << index->step_shift)
            span++;
        index->guide[step] = span;
    }
    index->guide[index->step_count] = (uint32_t)count - 1;
    return true;
}

bool range_index_finish(struct range_index *index)
{
    struct contenders contenders = {0};
    free(index->guide);
    index->guide = NULL;
    index->spans.count = 0;
    bool is_whole = range_index_sort(index) && cut_into_spans(index, &contenders) && make_guide(index);
    free(contenders.heap.items);
    if (!is_whole)
        index->spans.count = 0;
    return is_whole;
}

/* The few spans among which `address` lies. */
static const struct span *spans_near(const struct range_index *index, uint64_t address, size_t *count)
{
    uint64_t step = (address - index->guide_start) >> index->step_shift;
    *count = index->guide ? 0 : index->spans.count;
    if (!index->guide || step >= index->step_count)
        return index->spans.items;
    *count = index->guide[step + 1] - index->guide[step] + 1;
    return index->spans.items + index->guide[step];
}

void range_index_prefetch(const struct range_index *index, uint64_t address)
{
    size_t count = 0;
    const struct span *spans = spans_near(index, address, &count);
    if (!count)
        return;
    __builtin_prefetch(spans);
    __builtin_prefetch(spans + count / 2);
    __builtin_prefetch(spans + count - 1);
}

const struct span *range_index_find(const struct range_index *index, uint64_t address)
{
    size_t count = 0;
    const struct span *spans = spans_near(index, address, &count);
    size_t started = COUNT_UP_TO(spans, count, start, address);
    return started && spans[started - 1].range != NO_RANGE ? &spans[started - 1] : NULL;
}

void range_index_free(struct range_index *index)
{
    free(index->ranges.items);
    free(index->spans.items);
    free(index->guide);
    *index = (struct range_index){0};
}
