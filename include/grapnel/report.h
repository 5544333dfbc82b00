/* Names a snapshot from <grapnel/threads.h>, and writes it as `grapnel threads` would. Link with `pkg-config --libs
 * grapnel-inspect`. A handle is for one thread at a time. Nothing here is signal-safe. */
#pragma once

#include <grapnel/error.h>

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct grapnel_report;

/* `bytes` are those of grapnel_threads_snapshot_bytes, and are not needed afterwards. It reads the program's files. */
GRAPNEL_EXPORT enum grapnel_status grapnel_report_open(const void *bytes, size_t size, struct grapnel_report **report,
                                                       struct grapnel_error *error);
GRAPNEL_EXPORT void grapnel_report_close(struct grapnel_report *report);

/* Without the threads of runtimes, such as libc's helpers. */
struct grapnel_report_counts {
    uint64_t created;  /* with a name pattern, only of those that are still running or unjoined */
    uint64_t running;  /* detached ones too */
    uint64_t unjoined; /* finished, and neither joined nor detached */
    uint64_t missed;   /* not 0 if anything could not be recorded, and the others may be too low */
};

GRAPNEL_EXPORT struct grapnel_report_counts grapnel_report_count(const struct grapnel_report *report);

/* `format` is "text", "json", "matrix", "html", "pprof" or "folded". */
GRAPNEL_EXPORT enum grapnel_status grapnel_report_print(const struct grapnel_report *report, const char *format,
                                                        FILE *stream, struct grapnel_error *error);
/* The same into a file, which appears whole or not at all. In `path`, %p is the pid and %e the program's name. */
GRAPNEL_EXPORT enum grapnel_status grapnel_report_write(const struct grapnel_report *report, const char *format,
                                                        const char *path, struct grapnel_error *error);

#ifdef __cplusplus
}
#endif
