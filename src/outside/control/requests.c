#include "outside/control/requests.h"

#include "core/base/system.h"

#include <string.h>

void requests_answer(struct recording *recording, void (*answer)(void *request, void *context), void *context)
{
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_REQUEST));) {
        /* Out of the list first: once it is answered, the agent frees the chunk at any moment. */
        recording_publish(recording, chunk, CHUNK_BUSY, 0);
        struct request_head *shared = recording_chunk(recording, chunk);
        _Alignas(max_align_t) char copy[CHUNK_SIZE];
        memcpy(copy, shared, sizeof copy);
        answer(copy, context);
        memcpy(shared + 1, copy + sizeof *shared, sizeof copy - sizeof *shared);
        if (atomic_compare_exchange_strong(&shared->state, &(uint32_t){REQUEST_ASKED}, REQUEST_ANSWERED))
            system_wake(&shared->state);
        else
            recording_release(recording, chunk);
    }
}
