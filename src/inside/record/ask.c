#include "inside/record/ask.h"

#include "core/base/system.h"
#include "inside/record/recorder.h"

/* The command may be reading a large file, or be busy with other processes. Its death is noticed at once. */
enum {
    PATIENCE_MS = 20000,
    LOOK_EVERY_MS = 50
};

static _Atomic bool has_given_up;

void *ask_begin(void)
{
    struct recording *recording = recorder.recording;
    uint32_t chunk = has_given_up || !recording_is_read(recording) ? 0 : recording_claim(recording);
    if (!chunk) {
        recording->lost++;
        return NULL;
    }
    struct request_head *head = recording_chunk(recording, chunk);
    head->pid = (int32_t)SYSCALL(getpid);
    return head;
}

bool ask(void *request)
{
    struct recording *recording = recorder.recording;
    struct request_head *head = request;
    uint32_t chunk = recording_chunk_of(recording, request);
    recording_publish(recording, chunk, CHUNK_REQUEST, chunk);
    recording_ring(recording);
    /* In rounds, and not by the clock, which goes on while the whole job is stopped. */
    for (int round = 0;
         head->state == REQUEST_ASKED && round < PATIENCE_MS / LOOK_EVERY_MS && recording_is_read(recording);) {
        uint64_t before = system_milliseconds();
        system_wait(&head->state, REQUEST_ASKED, LOOK_EVERY_MS);
        round += (int)(system_milliseconds() / LOOK_EVERY_MS != before / LOOK_EVERY_MS);
    }
    if (!atomic_compare_exchange_strong(&head->state, &(uint32_t){REQUEST_ASKED}, REQUEST_ABANDONED))
        return true;
    has_given_up = true;
    recording->lost++;
    return false;
}

void ask_end(void *request)
{
    recording_release(recorder.recording, recording_chunk_of(recorder.recording, request));
}
