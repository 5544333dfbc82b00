#include "outside/analysis/trace/nesting.h"

#include "core/base/hash.h"
#include "core/base/macros.h"

enum {
    RETURNED = -1,
    MAX_PARKED = 1 << 20
};

/* A suspended stack, known by its innermost frame. The record stays, for the next that is suspended there. */
struct parked {
    VECTOR(struct open_frame) frames;
    uint64_t context; /* that swapcontext saved it in */
};

static inline struct open_frame *top_of(const struct stream *stream)
{
    return stream->frames.count ? &stream->frames.items[stream->frames.count - 1] : NULL;
}

/* Those of `stack_starts` that have been popped are dropped only here, to keep that off each return's path. */
static void forget_ended_stacks(struct stream *stream)
{
    for (size_t *count = &stream->stack_starts.count; *count; --*count) {
        size_t start = stream->stack_starts.items[*count - 1];
        if (start < stream->frames.count && (stream->frames.items[start].flags & FRAME_BEGINS_STACK))
            return;
    }
}

static NOINLINE void begin_stack(struct stream *stream)
{
    forget_ended_stacks(stream);
    stream->is_out_of_memory |= !VECTOR_ADD(&stream->stack_starts, stream->frames.count);
}

static inline __attribute__((always_inline)) void push(struct stream *stream, struct open_frame frame)
{
    const struct stream_context *context = stream->context;
    if (UNLIKELY(stream->frames.count == stream->frames.capacity || !stream->frames.items) &&
        (stream->frames.count >= MAX_CALL_DEPTH ||
         !vector_reserve(&stream->frames.items, &stream->frames.capacity, stream->frames.count, sizeof frame))) {
        stream->dropped++;
        stream->context->dropped++;
        return;
    }
    if (UNLIKELY(frame.flags & FRAME_BEGINS_STACK))
        begin_stack(stream);
    frame.code = stream->depth < context->max_depth ? frame.code : 0;
    stream->depth += frame.code != 0;
    stream->frames.items[stream->frames.count++] = frame;
    if (UNLIKELY(context->min_ticks || (frame.flags & FRAME_IS_RESUMED) || !frame.code)) {
        if (!context->min_ticks)
            stream_write_starts(stream, stream->frames.count);
        return;
    }
    stream_put(stream, frame.start, true, frame.code);
    stream->written++;
    stream->calls++;
}

static inline __attribute__((always_inline)) void pop(struct stream *stream, int how)
{
    size_t index = stream->frames.count - 1;
    const struct open_frame *frame = &stream->frames.items[index];
    if (UNLIKELY(index >= stream->written) && frame->code && stream->now - frame->start >= stream->context->min_ticks)
        stream_write_starts(stream, index + 1);
    if (LIKELY(index < stream->written)) {
        if (LIKELY(frame->code))
            stream_put(stream, stream->now, how != RETURNED, (uint32_t)how);
        stream->written = index;
    }
    stream->depth -= frame->code != 0;
    stream->frames.count = index;
}

static void pop_to(struct stream *stream, size_t count, int how)
{
    while (stream->frames.count > count)
        pop(stream, how);
}

/* Those on the present stack that lie below `sp`, and so cannot be running. */
static void pop_below(struct stream *stream, uint64_t sp)
{
    for (const struct open_frame *top; (top = top_of(stream)) && top->sp < sp;) {
        bool was_first = top->flags & FRAME_BEGINS_STACK;
        pop(stream, CODE_LEFT);
        if (was_first)
            break;
    }
}

static bool is_on_signal_stack(const struct stream *stream, uint64_t sp)
{
    /* It may be an array that fills a frame from end to end. */
    return sp > stream->signal_stack && sp - stream->signal_stack < stream->signal_stack_size;
}

/* A loop of tail calls would otherwise nest without end. */
static void leave_earlier_round(struct stream *stream, uint32_t function, uint64_t sp)
{
    enum {
        LONGEST_ROUND = 64
    };
    size_t first = stream->frames.count;
    while (first && stream->frames.items[first - 1].sp == sp &&
           (stream->frames.items[first - 1].flags & FRAME_IS_TAIL) && stream->frames.count - first < LONGEST_ROUND &&
           stream->frames.items[--first].function != function)
        continue;
    if (first < stream->frames.count &&
        (stream->frames.items[first].function == function || stream->frames.count - first == LONGEST_ROUND))
        pop_to(stream, first, RETURNED);
}

/* Closes what the new frame shows to be over, and gives its flags. */
static NOINLINE unsigned make_way(struct stream *stream, unsigned kind, uint32_t function, uint64_t sp)
{
    unsigned flags = kind == CALL_SAID_ENTER ? FRAME_IS_SAID : 0;
    const struct open_frame *top;
    while ((top = top_of(stream)) && is_on_signal_stack(stream, top->sp) && !is_on_signal_stack(stream, sp))
        pop(stream, CODE_LEFT);
    if (top && top->sp != sp &&
        ((top->flags & FRAME_SWITCHES_STACK) ||
         (is_on_signal_stack(stream, sp) && !is_on_signal_stack(stream, top->sp))))
        return flags | FRAME_BEGINS_STACK;
    pop_below(stream, sp);
    top = top_of(stream);
    if (kind == CALL_TAIL && top && top->sp == sp && !(top->flags & FRAME_IS_SAID)) {
        leave_earlier_round(stream, function, sp);
        return FRAME_IS_TAIL;
    }
    while (kind == CALL_ENTER && (top = top_of(stream)) && top->sp == sp && !(top->flags & FRAME_IS_SAID)) {
        flags |= top->flags & FRAME_BEGINS_STACK;
        pop(stream, CODE_LEFT);
    }
    return flags;
}

static inline __attribute__((always_inline)) void enter(struct stream *stream, unsigned kind, uint32_t function,
                                                        uint64_t sp)
{
    struct function_code code = catalogue_code(stream->context->catalogue, function);
    const struct open_frame *top = top_of(stream);
    bool is_plain =
        kind == CALL_ENTER && top && sp < top->sp && !(top->flags & FRAME_SWITCHES_STACK) && !stream->signal_stack_size;
    unsigned flags = (LIKELY(is_plain) ? 0 : make_way(stream, kind, function, sp)) |
                     (code.switches_stack ? FRAME_SWITCHES_STACK : 0);
    push(stream,
         (struct open_frame){sp, stream->now, 0, code.code, function & (CALL_FUNCTION_LIMIT - 1), (uint8_t)flags});
}

/* With a `context`, one that another has since been suspended in the place of. */
static struct parked *parked_at(struct stream *stream, uint64_t sp, uint64_t context, bool makes)
{
    struct table *table = &stream->context->parked;
    uint64_t key = hash_bytes((uint64_t[]){sp, context}, 2 * sizeof sp, stream->generation);
    struct parked *parked = table_find(table, key);
    if (parked || !makes || table->count >= MAX_PARKED || !(parked = calloc(1, sizeof *parked)))
        return parked;
    if (table_add(table, key, parked))
        return parked;
    free(parked);
    return NULL;
}

/* Coroutines may take turns on one stack, copying it in and out. So one that is there already moves aside. */
static struct parked *empty_parked_at(struct stream *stream, uint64_t sp)
{
    struct parked *parked = parked_at(stream, sp, 0, true);
    if (!parked)
        return NULL;
    struct parked *aside = parked->frames.count && parked->context && parked->context != stream->context_left
                               ? parked_at(stream, sp, parked->context, true)
                               : NULL;
    if (aside) {
        struct parked spare = *aside;
        *aside = *parked;
        *parked = spare;
    }
    parked->frames.count = 0;
    parked->context = stream->context_left;
    return parked;
}

/* The first frame on the stack of the one before `end`. */
static size_t start_of_stack(struct stream *stream, size_t end)
{
    forget_ended_stacks(stream);
    size_t low = 0;
    for (size_t high = stream->stack_starts.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (stream->stack_starts.items[middle] < end)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? stream->stack_starts.items[low - 1] : 0;
}

static void leave_stack(struct stream *stream)
{
    size_t first = start_of_stack(stream, stream->frames.count);
    const struct open_frame *top = top_of(stream);
    struct parked *parked = top && top->flags & FRAME_SWITCHES_STACK ? empty_parked_at(stream, top->sp) : NULL;
    for (size_t i = first; parked && i < stream->frames.count; i++) {
        struct open_frame frame = stream->frames.items[i];
        frame.earlier += stream->now - frame.start;
        stream->is_out_of_memory |= !VECTOR_ADD(&parked->frames, frame);
    }
    pop_to(stream, first, parked ? CODE_SUSPENDED : CODE_LEFT);
}

/* A coroutine goes on inside the call that switched to it. */
static bool resume(struct stream *stream, uint64_t sp)
{
    struct parked *parked = stream->context->parked.count ? parked_at(stream, sp, 0, false) : NULL;
    if (parked && (!parked->frames.count || parked->context != stream->context_entered)) {
        struct parked *aside = parked_at(stream, sp, stream->context_entered, false);
        parked = aside && aside->frames.count ? aside : parked;
    }
    if (!parked || !parked->frames.count)
        return false;
    VECTOR_FOR_EACH (frame, &parked->frames) {
        frame->start = stream->now;
        frame->flags |= FRAME_IS_RESUMED;
        push(stream, *frame);
    }
    parked->frames.count = 0;
    return true;
}

/* Leaves the stacks that were entered from the one that holds `sp`. False if none does. */
static bool return_to_stack(struct stream *stream, uint64_t sp, bool must_be_its_top)
{
    for (size_t end = stream->frames.count, first; end; end = first) {
        first = start_of_stack(stream, end);
        uint64_t low = stream->frames.items[end - 1].sp;
        if (must_be_its_top ? sp != low : sp < low || sp > stream->frames.items[first].sp)
            continue;
        while (stream->frames.count > end)
            leave_stack(stream);
        return true;
    }
    return false;
}

static NOINLINE void leave_unusually(struct stream *stream, uint64_t sp, int how)
{
    const struct open_frame *top = top_of(stream);
    bool is_switch = !top || (top->flags & FRAME_SWITCHES_STACK);
    bool leaves_handler = !is_switch && is_on_signal_stack(stream, top->sp) && !is_on_signal_stack(stream, sp);
    if (!(top && top->sp == sp) && !(is_switch && (return_to_stack(stream, sp, true) || resume(stream, sp))) &&
        !(top && sp < top->sp && !is_switch && !is_on_signal_stack(stream, top->sp)))
        return_to_stack(stream, sp, false);
    while ((top = top_of(stream)) && is_on_signal_stack(stream, top->sp) && !is_on_signal_stack(stream, sp))
        pop(stream, CODE_LEFT);
    /* A second return from setjmp may find a call at its stack pointer, which the longjmp has left. */
    how = leaves_handler || (top && top->sp < sp) ? CODE_LEFT : how;
    pop_below(stream, sp);
    while ((top = top_of(stream)) && top->sp == sp && !(top->flags & FRAME_IS_SAID)) {
        bool is_tail = top->flags & FRAME_IS_TAIL;
        pop(stream, how);
        if (!is_tail)
            break;
    }
}

/* A function that is also patched says it twice. */
static NOINLINE void take_said(struct stream *stream, unsigned kind, uint32_t function, uint64_t sp)
{
    struct open_frame *top = top_of(stream);
    if (kind == CALL_SAID_ENTER && top && top->function == function &&
        !(top->flags & (FRAME_IS_SAID | FRAME_IS_CONFIRMED))) {
        top->flags |= FRAME_IS_CONFIRMED;
    } else if (kind == CALL_SAID_ENTER) {
        enter(stream, kind, function, sp);
    } else {
        size_t count = stream->frames.count;
        while (count && stream->frames.items[count - 1].function != function &&
               stream->frames.items[count - 1].sp <= sp)
            count--;
        if (!count || stream->frames.items[count - 1].function != function)
            return;
        pop_to(stream, count, CODE_LEFT);
        if (top_of(stream)->flags & FRAME_IS_SAID)
            pop(stream, RETURNED);
    }
}

static NOINLINE void take_rare(struct stream *stream, unsigned kind, uint32_t function, uint64_t sp)
{
    if (kind == CALL_TAIL) {
        enter(stream, kind, function, sp);
    } else if (kind == CALL_EXIT || kind == CALL_EXIT_UNTIMED) {
        leave_unusually(stream, sp, kind == CALL_EXIT ? RETURNED : CODE_UNTIMED);
    } else if (kind == CALL_SAID_ENTER || kind == CALL_SAID_EXIT) {
        take_said(stream, kind, function, sp);
    } else if (kind == CALL_SIGNAL_STACK) {
        stream->signal_stack = sp;
        stream->signal_stack_size = (uint64_t)function * SIGNAL_STACK_UNIT;
    }
}

/* Returns how many places to skip. */
static NOINLINE uint32_t take_note(struct stream *stream, uint64_t word)
{
    uint32_t note = word & (CALL_FUNCTION_LIMIT - 1);
    if (note == NOTE_GAP) {
        pop_to(stream, 0, CODE_LEFT);
        stream_flush(stream, 0);
        stream->dropped += stream->dropped_in_gap;
        stream->dropped_in_gap = 0;
    } else if (note == NOTE_CONTEXT_LEFT) {
        stream->context_left = call_word_sp(word);
    } else if (note == NOTE_CONTEXT_ENTERED) {
        stream->context_entered = call_word_sp(word);
    }
    return note >= NOTE_SKIP && note <= NOTE_SKIP_MOST ? note - NOTE_SKIP + 1 : 0;
}

uint64_t nesting_take(struct stream *stream, const struct call_event *events, uint64_t position, uint64_t limit)
{
    for (uint64_t end = position + limit; position < end; position += sizeof *events) {
        const struct call_event *event = &events[position % CALL_RING_SIZE / sizeof *events];
        uint64_t word = atomic_load_explicit(&event->word, memory_order_acquire);
        unsigned kind = word >> CALL_KIND_SHIFT & 7;
        if ((word ^ position) & CALL_LAP_MASK)
            break;
        if (UNLIKELY(kind == CALL_NOTE)) {
            position += take_note(stream, word) * sizeof *events;
            continue;
        }
        /* A signal's events can come before the one that it interrupted, which read the clock first. */
        stream->now = GREATER(stream->now, event->ticks);
        uint32_t function = word & (CALL_FUNCTION_LIMIT - 1);
        uint64_t sp = call_word_sp(word);
        const struct open_frame *top = top_of(stream);
        if (kind == CALL_ENTER)
            enter(stream, CALL_ENTER, function, sp);
        else if (kind == CALL_EXIT && top && top->sp == sp && !(top->flags & (FRAME_IS_TAIL | FRAME_IS_SAID)))
            pop(stream, RETURNED);
        else
            take_rare(stream, kind, function, sp);
    }
    return position;
}

static void free_parked(void *parked)
{
    free(((struct parked *)parked)->frames.items);
    free(parked);
}

void nesting_free_parked(struct stream_context *context)
{
    table_free(&context->parked, free_parked);
}
