#include "outside/analysis/trace/trace.h"

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "core/layout/call_rings.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/symbols/demangle.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct reader {
    struct trace *trace;
    struct cursor head;
    struct block_frame frame;
    uint64_t body_offset;
    uint64_t clock_ticks;
    bool is_out_of_memory;
};

static const struct traced_module unknown_module = {"?", "?", ""};

static const char *take_string(struct reader *reader)
{
    const char *string = arena_string(&reader->trace->arena, cursor_string(&reader->head), SIZE_MAX);
    reader->is_out_of_memory |= !string;
    return string ? string : "";
}

static const struct traced_module *take_module(struct reader *reader)
{
    const struct traced_module *module = table_find(&reader->trace->modules, cursor_uleb(&reader->head));
    return module ? module : &unknown_module;
}

/* The latest reading gives the best rate. */
static void take_clock(struct reader *reader)
{
    uint64_t ticks = cursor_uleb(&reader->head);
    uint64_t ns = cursor_uleb(&reader->head);
    if (ticks <= reader->clock_ticks)
        return;
    reader->clock_ticks = ticks;
    reader->trace->ns_per_tick = (double)ns / (double)ticks;
    reader->trace->duration_ns = ns;
}

static void read_command(struct reader *reader)
{
    struct trace *trace = reader->trace;
    trace->started = cursor_uleb(&reader->head);
    trace->max_depth = cursor_uleb(&reader->head);
    trace->min_ns = cursor_uleb(&reader->head);
    while (reader->head.left && !reader->is_out_of_memory)
        reader->is_out_of_memory |= !VECTOR_ADD(&trace->command, take_string(reader));
}

static void read_module(struct reader *reader)
{
    struct trace *trace = reader->trace;
    uint64_t number = cursor_uleb(&reader->head);
    if (table_find(&trace->modules, number))
        return;
    struct traced_module *module = table_add(&trace->modules, number, arena_allocate(&trace->arena, sizeof *module));
    if (module) {
        module->path = take_string(reader);
        module->build_id = take_string(reader);
        const char *file_name = text_file_name(module->path);
        module->short_name = arena_string(&trace->arena, file_name, text_short_name_length(file_name));
    }
    reader->is_out_of_memory |= !module || !module->short_name;
}

static void read_functions(struct reader *reader)
{
    struct trace *trace = reader->trace;
    uint64_t first = cursor_uleb(&reader->head);
    if (first < trace->functions.count || first > CALL_FUNCTION_LIMIT)
        cursor_fail(&reader->head);
    /* Their block was damaged. */
    while (reader->head.left && trace->functions.count < first && !reader->is_out_of_memory)
        reader->is_out_of_memory |=
            !VECTOR_ADD(&trace->functions, (struct traced_function){"?", "?", "?", &unknown_module, 0, false, false});
    while (reader->head.left && !reader->is_out_of_memory) {
        struct traced_function function = {.module = take_module(reader)};
        function.offset = cursor_uleb(&reader->head);
        function.is_library_call = cursor_uleb(&reader->head) & FUNCTION_IS_LIBRARY_CALL;
        function.label = function.name = take_string(reader);
        function.symbol = take_string(reader);
        function.symbol = function.symbol[0] ? function.symbol : function.name;
        reader->is_out_of_memory |= !VECTOR_ADD(&trace->functions, function);
    }
}

static void read_skipped(struct reader *reader)
{
    while (reader->head.left && !reader->is_out_of_memory) {
        struct skipped_function skipped = {.module = take_module(reader)};
        skipped.name = take_string(reader);
        skipped.reason = take_string(reader);
        reader->is_out_of_memory |= !VECTOR_ADD(&reader->trace->skipped, skipped);
    }
}

static void read_unobserved(struct reader *reader)
{
    struct unobserved_program program = {.path = take_string(reader)};
    program.reason = take_string(reader);
    reader->is_out_of_memory |= !VECTOR_ADD(&reader->trace->unobserved, program);
}

static struct traced_thread *thread_numbered(struct trace *trace, uint64_t number)
{
    struct traced_thread *thread = table_find(&trace->threads_by_number, number);
    if (thread)
        return thread;
    if (!(thread = arena_allocate(&trace->arena, sizeof *thread)) || !VECTOR_ADD(&trace->threads, thread))
        return NULL;
    *thread = (struct traced_thread){.number = number, .name = "", .executable = &unknown_module};
    return table_add(&trace->threads_by_number, number, thread);
}

static void read_calls(struct reader *reader)
{
    struct trace *trace = reader->trace;
    struct traced_thread *thread = thread_numbered(trace, cursor_uleb(&reader->head));
    if (!thread) {
        reader->is_out_of_memory = true;
        return;
    }
    struct calls_block block = {
        reader->body_offset, reader->frame.body_size, reader->frame.body_sum, cursor_uleb(&reader->head), 0, 0, false};
    thread->pid = (int)cursor_uleb(&reader->head);
    thread->tid = (int)cursor_uleb(&reader->head);
    thread->executable_number = cursor_uleb(&reader->head);
    block.dropped = cursor_uleb(&reader->head);
    block.until = cursor_uleb(&reader->head);
    take_clock(reader);
    struct cursor name = reader->head;
    if (strcmp(cursor_string(&name), thread->name) != 0)
        thread->name = take_string(reader);
    trace->dropped += trace->has_end ? 0 : block.dropped;
    reader->is_out_of_memory |= !VECTOR_ADD(&thread->blocks, block);
}

static void read_end(struct reader *reader)
{
    struct trace *trace = reader->trace;
    uint64_t flags = cursor_uleb(&reader->head);
    trace->has_end = true;
    trace->has_reached_cap = flags & END_REACHED_CAP;
    trace->is_snapshot = flags & END_IS_SNAPSHOT;
    trace->dropped = cursor_uleb(&reader->head);
    trace->overwritten = cursor_uleb(&reader->head);
    trace->lost = cursor_uleb(&reader->head);
    take_clock(reader);
}

bool trace_read(const struct trace *trace, uint64_t offset, size_t size, struct bytes *into)
{
    into->size = 0;
    if (!bytes_reserve(into, size) || NOTED(pread(trace->fd, into->data, size, (off_t)offset)) != (ssize_t)size)
        return false;
    into->size = size;
    return true;
}

static bool read_blocks(struct trace *trace, uint64_t file_size)
{
    static void (*const readers[])(struct reader *) = {
        [BLOCK_COMMAND] = read_command, [BLOCK_MODULE] = read_module,         [BLOCK_FUNCTIONS] = read_functions,
        [BLOCK_SKIPPED] = read_skipped, [BLOCK_UNOBSERVED] = read_unobserved, [BLOCK_CALLS] = read_calls,
        [BLOCK_END] = read_end,
    };
    struct reader reader = {.trace = trace};
    struct block_frame *frame = &reader.frame;
    CLEANUP(bytes_free) struct bytes head = {0};
    for (uint64_t at = sizeof(struct trace_header);
         !reader.is_out_of_memory && NOTED(pread(trace->fd, frame, sizeof *frame, (off_t)at)) == sizeof *frame;) {
        reader.body_offset = at + sizeof *frame + frame->head_size;
        if (!frame->type || frame->head_size > MAX_BLOCK_PART || frame->body_size > MAX_BLOCK_PART ||
            reader.body_offset + frame->body_size > file_size ||
            !trace_read(trace, at + sizeof *frame, frame->head_size, &head))
            break;
        at = reader.body_offset + frame->body_size;
        reader.head = cursor_over(head.data, head.size, 0);
        if (frame->head_sum != block_head_sum(frame, head.data))
            cursor_fail(&reader.head);
        else if (frame->type < LENGTH_OF(readers))
            readers[frame->type](&reader);
        trace->damaged_blocks += reader.head.failed;
    }
    return !reader.is_out_of_memory && !head.failed;
}

static bool tell_overloads_apart(struct trace *trace)
{
    struct table by_name = {0};
    bool is_whole = true;
    VECTOR_FOR_EACH (function, &trace->functions) {
        uint64_t key = hash_string(function->name, 0);
        struct traced_function *first = text_after(function->symbol, "_Z") ? table_find(&by_name, key) : function;
        struct traced_function *pair[] = {first, function};
        is_whole &= first || table_add(&by_name, key, function);
        for (size_t i = 0; first && strcmp(first->symbol, function->symbol) != 0 && i < LENGTH_OF(pair); i++) {
            const char *label =
                pair[i]->label == pair[i]->name ? demangle_in_full(&trace->arena, pair[i]->symbol) : NULL;
            pair[i]->label = label ? label : pair[i]->label;
        }
    }
    table_free(&by_name, NULL);
    return is_whole;
}

static bool find_namesakes(struct trace *trace)
{
    struct table by_label = {0};
    bool is_whole = true;
    VECTOR_FOR_EACH (function, &trace->functions) {
        uint64_t key = hash_string(function->label, (uintptr_t)function->module);
        struct traced_function *first = table_find(&by_label, key);
        is_whole &= first || table_add(&by_label, key, function);
        if (first && first->offset != function->offset)
            first->has_namesake = function->has_namesake = true;
    }
    table_free(&by_label, NULL);
    return is_whole;
}

static int compare_blocks(const void *left, const void *right)
{
    const struct calls_block *a = left;
    const struct calls_block *b = right;
    return a->sequence != b->sequence ? COMPARE(a->sequence, b->sequence) : COMPARE(a->offset, b->offset);
}

/* What a killed flight recorder leaves has its calls in a ring, and its modules after them. */
static void put_in_order(struct trace *trace)
{
    VECTOR_FOR_EACH (thread, &trace->threads) {
        const struct traced_module *executable = table_find(&trace->modules, (*thread)->executable_number);
        (*thread)->executable = executable ? executable : &unknown_module;
        VECTOR_SORT(&(*thread)->blocks, compare_blocks);
    }
}

static int compare_threads(const void *left, const void *right)
{
    const struct traced_thread *a = *(struct traced_thread *const *)left;
    const struct traced_thread *b = *(struct traced_thread *const *)right;
    return a->pid != b->pid   ? COMPARE(a->pid, b->pid)
           : a->tid != b->tid ? COMPARE(a->tid, b->tid)
                              : COMPARE(a->number, b->number);
}

bool trace_may_be_one(int fd)
{
    char start[sizeof TRACE_MAGIC - 1];
    ssize_t size = NOTED(pread(fd, start, sizeof start, 0));
    return size >= 0 && memcmp(start, TRACE_MAGIC, (size_t)size) == 0;
}

enum grapnel_status trace_open(struct trace *trace, int fd, const char *path, struct grapnel_error *error)
{
    *trace = (struct trace){.fd = fd, .path = path, .ns_per_tick = 1};
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return FAIL(error, status_from_errno(errno), "cannot read ", path, ": ", strerror(errno), "\n",
                    "give a file that `grapnel trace` wrote");
    struct trace_header header;
    if (NOTED(pread(fd, &header, sizeof header, 0)) != sizeof header ||
        memcmp(header.magic, TRACE_MAGIC, sizeof header.magic) != 0)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", path,
                    file.st_size ? ": it is not a trace\n" : ": it is empty\n",
                    "give a file that `grapnel trace` wrote");
    trace->version = header.version;
    if (!read_blocks(trace, (uint64_t)file.st_size) || !tell_overloads_apart(trace) || !find_namesakes(trace))
        return FAIL_NO_MEMORY(error);
    if (header.version > TRACE_VERSION && !trace->threads.count)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot read ", path, ": it is from a newer grapnel\n",
                    "upgrade grapnel");
    put_in_order(trace);
    VECTOR_SORT(&trace->threads, compare_threads);
    return GRAPNEL_OK;
}

bool trace_is_whole(const struct trace *trace)
{
    return trace->has_end && !trace->damaged_blocks && trace->version <= TRACE_VERSION;
}

void trace_close(struct trace *trace)
{
    VECTOR_FOR_EACH (thread, &trace->threads)
        free((*thread)->blocks.items);
    free(trace->threads.items);
    free(trace->command.items);
    free(trace->functions.items);
    free(trace->skipped.items);
    free(trace->unobserved.items);
    table_free(&trace->modules, NULL);
    table_free(&trace->threads_by_number, NULL);
    arena_free(&trace->arena);
    close_at(&trace->fd);
}
