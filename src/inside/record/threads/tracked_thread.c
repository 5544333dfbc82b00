#include "inside/record/threads/tracked_thread.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "inside/record/recorder.h"

enum {
    CAPACITY = 1 << 17,
    ALL_DONE = TRACKED_CREATE_RETURNED | TRACKED_FINISHED | TRACKED_RELEASED
};

/* A record keeps its row for good, so both are reused together. Record 0 is not used. */
static struct tracked_thread *threads;

/* Starts afresh after a fork. The records do not, since a call that was interrupted may still be using one. */
static struct {
    /* The first free record in the low half. The high half counts changes, or a pop could succeed on a stale link. */
    _Atomic uint64_t free_list;
    _Atomic uint32_t used;
    _Atomic uint32_t row_cursor, released_cursor, named_cursor;
} * pool;

enum grapnel_status tracked_threads_start(struct grapnel_error *error)
{
    pool = recorder_allocate_per_process(sizeof *pool);
    threads = recorder_allocate_per_recording((CAPACITY + 1) * sizeof *threads);
    return pool && threads ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

static uint64_t next_list(uint64_t list, uint32_t first)
{
    return ((list >> 32) + 1) << 32 | first;
}

static struct thread_row *new_row(struct process_row *process, _Atomic uint32_t *cursor, enum chunk_kind kind)
{
    return recording_allocate(recorder.recording, cursor, kind, recording_chunk_of(recorder.recording, process),
                              thread_row_size(kind));
}

static struct tracked_thread *take_record(void)
{
    for (uint64_t list = pool->free_list; (uint32_t)list;) {
        struct tracked_thread *thread = &threads[(uint32_t)list];
        if (atomic_compare_exchange_weak(&pool->free_list, &list, next_list(list, thread->next_free)))
            return thread;
    }
    uint32_t index = pool->used < CAPACITY ? ++pool->used : 0;
    if (!index || index > CAPACITY)
        return NULL;
    threads[index].row = NULL;
    threads[index].whole_name = NULL;
    return &threads[index];
}

struct tracked_thread *tracked_thread_take(struct process_row *process)
{
    struct tracked_thread *thread = take_record();
    if (!thread)
        return NULL;
    thread->process = process;
    if (!thread->row && !(thread->row = new_row(process, &pool->row_cursor, CHUNK_THREADS))) {
        tracked_thread_give_back(thread);
        return NULL;
    }
    atomic_store_explicit(&thread->state, 0, memory_order_relaxed);
    return thread;
}

bool tracked_thread_is_ours(const struct tracked_thread *thread)
{
    return thread->process == recorder.state->row && thread <= threads + pool->used;
}

void tracked_thread_give_back(struct tracked_thread *thread)
{
    if (!tracked_thread_is_ours(thread))
        return;
    thread->handle = 0;
    uint64_t list = pool->free_list;
    do
        atomic_store_explicit(&thread->next_free, (uint32_t)list, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&pool->free_list, &list, next_list(list, (uint32_t)(thread - threads))));
}

bool tracked_thread_is(const struct tracked_thread *thread, pthread_t handle)
{
    uintptr_t offset = (uintptr_t)thread - (uintptr_t)threads;
    return offset <= CAPACITY * sizeof *thread && offset % sizeof *thread == 0 && thread->handle == handle &&
           tracked_thread_is_ours(thread);
}

void tracked_threads_visit(void (*visit)(struct tracked_thread *thread))
{
    for (uint32_t index = 1; index <= pool->used && index <= CAPACITY; index++)
        if (tracked_thread_is_ours(&threads[index]))
            visit(&threads[index]);
}

void tracked_thread_set_whole_name(struct tracked_thread *thread, const char *name)
{
    if (!tracked_thread_is_ours(thread))
        return;
    if (*name && !thread->whole_name)
        thread->whole_name = recorder_new_record(thread->process, sizeof *thread->whole_name + WHOLE_NAME_SIZE);
    struct text_record *record = *name ? thread->whole_name : NULL;
    if (record)
        text_copy(record->text, WHOLE_NAME_SIZE, name);
    atomic_store_explicit(&thread->row->whole_name, record ? recording_offset_of(recorder.recording, record) : 0,
                          memory_order_release);
}

static uint64_t tick(struct process_row *process)
{
    return recorder.recording->keep_released ? ++process->clock : 0;
}

void tracked_thread_born(struct tracked_thread *thread)
{
    if (!tracked_thread_is_ours(thread))
        return;
    struct process_row *process = thread->process;
    thread->site->created++;
    uint64_t running = ++process->running;
    for (uint64_t peak = process->peak; running > peak;)
        if (atomic_compare_exchange_weak(&process->peak, &peak, running))
            break;
    thread->row->born = tick(process);
    thread->row->finished = 0;
    atomic_store_explicit(&thread->row->flags, THREAD_EXISTS | (thread->detached_at_birth ? THREAD_DETACHED : 0),
                          memory_order_release);
    if (thread->detached_at_birth)
        thread->state |= TRACKED_RELEASED;
}

/* Only the command can match names against a pattern, so it is left a copy of the row that is about to be reused. */
static void keep_released(const struct tracked_thread *thread)
{
    struct process_row *process = thread->process;
    const struct thread_row *row = thread->row;
    bool is_named = thread->whole_name && row->whole_name;
    struct thread_row *copy = is_named ? new_row(process, &pool->named_cursor, CHUNK_RELEASED_NAMED)
                                       : new_row(process, &pool->released_cursor, CHUNK_RELEASED);
    if (!copy) {
        process->dropped++;
        return;
    }
    copy->site = row->site;
    copy->born = row->born;
    copy->finished = row->finished;
    memcpy(copy->name, row->name, sizeof copy->name);
    if (is_named)
        text_copy(((struct named_thread_row *)copy)->whole_name, WHOLE_NAME_SIZE, thread->whole_name->text);
    copy->flags = row->flags;
}

static void advance(struct tracked_thread *thread, enum tracked_state step)
{
    uint32_t before = atomic_fetch_or(&thread->state, step);
    if ((before & ALL_DONE) == ALL_DONE || ((before | step) & ALL_DONE) != ALL_DONE || !tracked_thread_is_ours(thread))
        return;
    if (recorder.recording->keep_released && !recorder.recording->closed)
        keep_released(thread);
    atomic_store_explicit(&thread->row->flags, 0, memory_order_release);
    tracked_thread_give_back(thread);
}

void tracked_thread_create_returned(struct tracked_thread *thread)
{
    advance(thread, TRACKED_CREATE_RETURNED);
}

void tracked_thread_finished(struct tracked_thread *thread)
{
    if ((thread->state & TRACKED_FINISHED) || !tracked_thread_is_ours(thread))
        return;
    struct process_row *process = thread->process;
    process->running--;
    thread->row->finished = tick(process);
    thread->row->flags |= THREAD_FINISHED;
    advance(thread, TRACKED_FINISHED);
}

void tracked_thread_released(struct tracked_thread *thread, enum thread_flag how)
{
    if (!tracked_thread_is_ours(thread))
        return;
    /* A thread that left by a bare system call ran no destructor. */
    if (how == THREAD_JOINED)
        tracked_thread_finished(thread);
    thread->row->flags |= how;
    advance(thread, TRACKED_RELEASED);
}
