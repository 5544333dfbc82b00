/* <grapnel/report.h>, on top of what `grapnel threads` uses. */
#include "core/base/error.h"
#include "core/layout/thread_snapshot.h"
#include "outside/analysis/threads/monitor.h"
#include "outside/report/threads_formats.h"
#include "outside/support/files.h"

#include <grapnel/report.h>

#include <errno.h>

struct grapnel_report {
    struct snapshot_head head;
    struct monitor_options options;
    struct monitor *monitor;
    struct thread_result result;
    char *command[2];
};

static enum grapnel_status read_snapshot(struct recording *recording, size_t size, struct grapnel_report *report,
                                         struct grapnel_error *error)
{
    if (recording->magic != RECORDING_MAGIC || (size_t)recording->chunk_limit * CHUNK_SIZE != size)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "the snapshot is cut short, or from another release of grapnel\n",
                    "pass all of its bytes, to the same release");
    report->head.name[sizeof report->head.name - 1] = '\0';
    report->options =
        (struct monitor_options){.name = *report->head.name ? report->head.name : NULL, .name_every_site = true};
    TRY(monitor_open(&report->options, &report->monitor, error));
    report->monitor->started = report->head.started;
    report->monitor->collector.recording = recording;
    report->result.command = report->command;
    enum grapnel_status status = monitor_take(report->monitor, &report->result.alive, 0, &report->result, error);
    report->monitor->collector.recording = NULL;
    TRY(status);
    report->command[0] = (char *)report->result.processes.items[0]->executable;
    report->result.pid = report->result.processes.items[0]->pid;
    report->result.taken = report->head.taken;
    return monitor_report(report->monitor, &report->result, error);
}

enum grapnel_status grapnel_report_open(const void *bytes, size_t size, struct grapnel_report **opened,
                                        struct grapnel_error *error)
{
    const size_t head_size = sizeof(struct snapshot_head);
    if (!opened || !bytes || size < head_size || size - head_size > RECORDING_SIZE)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "that is no snapshot, or `report` is NULL\n",
                    "pass what grapnel_threads_snapshot_bytes gave");
    struct grapnel_report *report = *opened = calloc(1, sizeof *report);
    struct recording *recording = calloc(1, RECORDING_SIZE);
    if (report && recording) {
        memcpy(&report->head, bytes, head_size);
        memcpy(recording, (const uint8_t *)bytes + head_size, size - head_size);
    }
    enum grapnel_status status =
        report && recording ? read_snapshot(recording, size - head_size, report, error) : FAIL_NO_MEMORY(error);
    free(recording);
    if (status != GRAPNEL_OK) {
        grapnel_report_close(report);
        *opened = NULL;
    }
    return status;
}

void grapnel_report_close(struct grapnel_report *report)
{
    if (!report)
        return;
    thread_result_free(&report->result);
    monitor_close(&report->monitor);
    free(report);
}

struct grapnel_report_counts grapnel_report_count(const struct grapnel_report *report)
{
    const struct process *process = report->result.processes.items[0];
    struct grapnel_report_counts counts = {.missed = report->result.lost + process->dropped +
                                                     (process->unobserved_because != NULL)};
    VECTOR_FOR_EACH (site, &process->sites) {
        struct thread_counts own = (*site)->runtime ? (struct thread_counts){0} : (*site)->counts;
        counts.created += own.created;
        counts.running += own.running;
        counts.unjoined += own.unjoined;
    }
    return counts;
}

enum grapnel_status grapnel_report_print(const struct grapnel_report *report, const char *format, FILE *stream,
                                         struct grapnel_error *error)
{
    const struct format *found = NULL;
    TRY(format_find(threads_formats, format ? format : "", &found, error));
    if (!found->write(stream, &report->result))
        return FAIL_NO_MEMORY(error);
    if (fflush(stream) != 0 || ferror(stream))
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot write the report: ", strerror(errno));
    return GRAPNEL_OK;
}

enum grapnel_status grapnel_report_write(const struct grapnel_report *report, const char *format, const char *path,
                                         struct grapnel_error *error)
{
    const struct format *found = NULL;
    TRY(format_find(threads_formats, format ? format : "", &found, error));
    struct output output;
    TRY(output_prepare(&output, path ? path : "", report->command[0], error));
    enum grapnel_status status = output_write(&output, report->result.pid, found->write, &report->result, error);
    close_at(&output.fd);
    return status;
}
