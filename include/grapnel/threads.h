/* Tracks this process's threads from inside, as `grapnel threads` does from outside. Link with `pkg-config --libs
 * grapnel`. <grapnel/report.h> reads the snapshots. Any thread may call these, but no signal handler. */
#pragma once

#include <grapnel/error.h>

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct grapnel_threads;
struct grapnel_threads_snapshot;

struct grapnel_threads_options {
    size_t size; /* sizeof(struct grapnel_threads_options) */
    const char
        *name; /* a glob, or re:EXPRESSION, that a thread's latest name must match; NULL for all. It is copied. */
};

/* Threads that exist already are not tracked. `options` may be NULL. A process has one tracker at a time. */
GRAPNEL_EXPORT enum grapnel_status grapnel_threads_start(const struct grapnel_threads_options *options,
                                                         struct grapnel_threads **tracker, struct grapnel_error *error);
/* Removes the hooks and frees the tracker. Threads run on, and snapshots stay valid. Takes NULL too. */
GRAPNEL_EXPORT void grapnel_threads_stop(struct grapnel_threads *tracker);

/* Copies the raw records. It stops no thread, and opens no file. */
GRAPNEL_EXPORT enum grapnel_status grapnel_threads_take_snapshot(struct grapnel_threads *tracker,
                                                                 struct grapnel_threads_snapshot **snapshot,
                                                                 struct grapnel_error *error);
/* Its bytes, which hold no pointer: another process can name them, with the same release of grapnel. */
GRAPNEL_EXPORT const void *grapnel_threads_snapshot_bytes(const struct grapnel_threads_snapshot *snapshot,
                                                          size_t *size);
GRAPNEL_EXPORT void grapnel_threads_snapshot_free(struct grapnel_threads_snapshot *snapshot);

#ifdef __cplusplus
}
#endif
