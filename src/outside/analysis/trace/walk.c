#include "outside/analysis/trace/walk.h"

#include "core/base/cursor.h"
#include "core/base/macros.h"

static inline __attribute__((always_inline)) bool open_call(struct walk *walk, uint64_t function, bool is_resumed,
                                                            uint64_t earlier)
{
    if (function >= walk->view->trace->functions.count || walk->stack.count >= MAX_CALL_DEPTH)
        return false;
    if (UNLIKELY(walk->stack.count == walk->stack.capacity) &&
        !vector_reserve(&walk->stack.items, &walk->stack.capacity, walk->stack.count, sizeof(struct call)))
        return !(walk->is_out_of_memory = true);
    walk->stack.items[walk->stack.count++] = (struct call){.start = walk->now,
                                                           .earlier = earlier,
                                                           .function = (uint32_t)function,
                                                           .is_resumed = is_resumed,
                                                           .is_recursive = walk->open_counts[function]++};
    return true;
}

static inline __attribute__((always_inline)) void close_call(struct walk *walk, enum call_ending ending)
{
    struct call *call = &walk->stack.items[walk->stack.count - 1];
    call->end = walk->now;
    call->ending = (uint8_t)ending;
    walk->open_counts[call->function]--;
    if (call->end - call->start >= walk->min_ticks) {
        walk->on_call(walk, call);
        if (walk->stack.count > 1)
            call[-1].in_callees += call->end - call->start;
    }
    walk->stack.count--;
}

static void close_all(struct walk *walk)
{
    while (walk->stack.count)
        close_call(walk, CALL_UNFINISHED);
}

/* Nearly all are of one or two bytes. */
static inline __attribute__((always_inline)) uint64_t take_number(struct cursor *body)
{
    if (UNLIKELY(body->left < 2 || (body->data[0] & body->data[1] & 0x80)))
        return cursor_uleb(body);
    unsigned is_long = body->data[0] >> 7;
    uint64_t number = (body->data[0] & 0x7fU) | ((unsigned)body->data[1] << 7 & -is_long);
    body->data += 1 + is_long;
    body->left -= 1 + is_long;
    return number;
}

static bool walk_events(struct walk *walk, struct cursor body)
{
    static const enum call_ending endings[] = {
        [CODE_LEFT] = CALL_LEFT, [CODE_SUSPENDED] = CALL_SUSPENDED, [CODE_UNTIMED] = CALL_UNTIMED};
    while (body.left) {
        uint64_t delta = take_number(&body);
        walk->now += delta >> 1 & (UINT64_MAX >> 12);
        uint64_t code = delta & 1 ? take_number(&body) : 0;
        if (code >= CODE_FIRST_CALL) {
            if (!open_call(walk, (code - CODE_FIRST_CALL) / 2, code & 1, code & 1 ? cursor_uleb(&body) : 0))
                return false;
        } else if (walk->stack.count && code < LENGTH_OF(endings)) {
            close_call(walk, delta & 1 ? endings[code] : CALL_RETURNED);
        } else {
            return false;
        }
    }
    return !body.failed;
}

/* The calls that were open are listed first, which matters only where the block before is missing. */
static bool walk_block(struct walk *walk, const struct calls_block *block, struct cursor body, bool follows,
                       bool is_first)
{
    uint64_t start = cursor_uleb(&body);
    uint64_t open_count = cursor_uleb(&body);
    follows &= open_count == walk->stack.count;
    if (!follows)
        close_all(walk);
    if (walk->on_gap && (block->dropped || (!follows && block->sequence)))
        walk->on_gap(walk, walk->now, block->dropped);
    walk->now = GREATER(walk->now, start);
    for (; open_count && !body.failed; open_count--) {
        uint64_t function = cursor_uleb(&body);
        if (!follows && !open_call(walk, function, !is_first, 0))
            return false;
    }
    return walk_events(walk, body);
}

static void walk_blocks(struct walk *walk, const struct traced_thread *thread)
{
    struct trace *trace = walk->view->trace;
    CLEANUP(bytes_free) struct bytes body = {0};
    const struct calls_block *last = NULL;
    walk->thread = thread;
    walk->now = 0;
    if (walk->on_thread)
        walk->on_thread(walk);
    VECTOR_FOR_EACH (block, &thread->blocks) {
        if (block->is_damaged || walk->is_out_of_memory)
            continue;
        bool follows = last && last->sequence + 1 == block->sequence;
        block->is_damaged = !trace_read(trace, block->offset, block->size, &body) ||
                            block_body_sum(body.data, body.size) != block->sum ||
                            !walk_block(walk, block, cursor_over(body.data, body.size, 0), follows, !last);
        trace->damaged_blocks += block->is_damaged;
        last = block->is_damaged ? last : block;
    }
    walk->is_out_of_memory |= body.failed;
    walk->now = last ? GREATER(walk->now, last->until) : walk->now;
    close_all(walk);
}

bool walk_thread(struct walk *walk, const struct traced_thread *only)
{
    const struct trace_view *view = walk->view;
    const struct trace *trace = view->trace;
    double min_ticks = view->min_ns ? (double)view->min_ns / trace->ns_per_tick : 0;
    walk->min_ticks = min_ticks < 0x1p62 ? (uint64_t)min_ticks : UINT64_MAX;
    walk->open_counts = calloc(trace->functions.count + 1, sizeof *walk->open_counts);
    walk->is_out_of_memory |= !walk->open_counts;
    if (walk->open_counts && only)
        walk_blocks(walk, only);
    VECTOR_FOR_EACH (thread, &trace->threads)
        if (walk->open_counts && !only && (!view->tid || (*thread)->tid == view->tid))
            walk_blocks(walk, *thread);
    free(walk->open_counts);
    free(walk->stack.items);
    walk->stack.items = NULL;
    walk->stack.capacity = 0;
    return !walk->is_out_of_memory;
}

bool walk_trace(struct walk *walk)
{
    return walk_thread(walk, NULL);
}

size_t walk_first_unnoted(const struct walk *walk)
{
    size_t first = walk->stack.count;
    while (first && !walk->stack.items[first - 1].note)
        first--;
    return first;
}
