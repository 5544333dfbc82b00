/* Runs a command and records its calls. See supervisor.h for what that does to the caller. */
#pragma once

#include "outside/analysis/trace/selection.h"
#include "outside/analysis/trace/sink.h"
#include "outside/target/proc.h"

struct record_options {
    char *const *command;
    struct selection *selection;
    bool wait_for_descendants;
    uint32_t max_depth; /* 0 for any */
    uint64_t min_ns;
    uint64_t size;
    bool keeps_last; /* that much of the newest calls, in memory; otherwise the first, in the file */

    /* A descriptor for the trace, once the program has started. -1 with errno set. With `keeps_last` it is for a
     * spare, which must be a regular file, and there need be none. */
    int (*open_file)(int pid, void *context);
    void *context;
    void (*on_stop)(int number, const struct sink_options *options);
    /* Called once nothing is left to watch, and before the wait for the disk. */
    void (*on_end)(void);
};

struct record_result {
    int pid, wait_status;
    bool has_agent; /* in the command's own program */
    struct proc_list alive;
    struct sink sink; /* with `keeps_last`, the trace is there */
    struct bytes end; /* and this is its last block */
};

/* Free `result` also after a failure. GRAPNEL_NOT_FOUND and GRAPNEL_DENIED are what a shell calls 127 and 126. */
enum grapnel_status trace_record(const struct record_options *options, struct record_result *result,
                                 struct grapnel_error *error);
void record_result_free(struct record_result *result);

/* A report_writer for a result with `keeps_last`. */
bool record_write_kept(FILE *stream, const void *result);
