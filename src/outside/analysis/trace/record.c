#include "outside/analysis/trace/record.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "outside/analysis/trace/drainer.h"
#include "outside/analysis/trace/planner.h"
#include "outside/analysis/trace/snapshot.h"
#include "outside/control/expected.h"
#include "outside/control/supervisor.h"
#include "outside/support/files.h"

#include <errno.h>
#include <time.h>

struct recorder {
    const struct record_options *options;
    struct record_result *result;
    struct supervisor supervisor;
    struct catalogue catalogue;
    struct planner planner;
    struct drainer drainer;
    struct table unobserved; /* a set of paths */
    int fd, snapshot_socket;
};

static void describe_command(const struct recorder *recorder)
{
    const struct record_options *options = recorder->options;
    struct bytes head = {0};
    bytes_add_number(&head, (uint64_t)time(NULL));
    bytes_add_number(&head, options->max_depth);
    bytes_add_number(&head, options->min_ns);
    for (char *const *word = options->command; *word; word++)
        bytes_add_string(&head, *word);
    sink_add(&recorder->result->sink, BLOCK_COMMAND, &head);
}

static void note_unobserved(const struct process_row *row, void *context)
{
    struct recorder *recorder = context;
    recorder->result->has_agent &= !row->is_command;
    uint64_t key = hash_string(row->executable, 0);
    if (row_died_loading(row) || table_find(&recorder->unobserved, key) ||
        !table_add(&recorder->unobserved, key, recorder))
        return;
    struct bytes head = {0};
    bytes_add_string(&head, row->executable);
    bytes_add_string(&head, row->state == PROCESS_REFUSED ? row->refusal : row_why_expected(row));
    sink_add(&recorder->result->sink, BLOCK_UNOBSERVED, &head);
}

/* errno, or 0. */
static int start_recording(struct recorder *recorder, struct clock_reading start)
{
    const struct record_options *options = recorder->options;
    struct sink *sink = &recorder->result->sink;
    if (options->keeps_last)
        recorder->snapshot_socket = handout_listen(TRACE_TOPIC);
    recorder->fd = options->open_file(recorder->supervisor.family.pid, options->context);
    if (recorder->fd < 0 && !options->keeps_last)
        return errno;
    struct sink_options keeping = {options->keeps_last ? -1 : recorder->fd, options->size, options->on_stop,
                                   options->keeps_last && recorder->fd >= 0, recorder->fd};
    if (!sink_open(sink, &keeping) || !catalogue_open(&recorder->catalogue, sink))
        return errno;
    describe_command(recorder);
    struct drainer_options draining = {call_rings_of(recorder->supervisor.host.recording), &recorder->catalogue,
                                       options->max_depth, options->min_ns, recorder->snapshot_socket};
    return drainer_start(&recorder->drainer, &draining, start) ? 0 : errno;
}

static void finish_recording(struct recorder *recorder)
{
    struct record_result *result = recorder->result;
    struct recording *recording = recorder->supervisor.host.recording;
    uint32_t last_serial = supervisor_settle(&recorder->supervisor, &result->alive);
    planner_answer(&recorder->planner, recording);
    expected_rows_take(recording, &last_serial, note_unobserved, recorder);
    recording->closed = true;
    drainer_stop(&recorder->drainer);
    struct bytes end = drainer_describe_end(&recorder->drainer, 0, recording->lost);
    if (recorder->options->keeps_last)
        block_write(&result->end, BLOCK_END, &end, NULL);
    else
        sink_add(&result->sink, BLOCK_END, &end);
    bytes_free(&end);
}

static enum grapnel_status supervise(struct recorder *recorder, struct grapnel_error *error)
{
    const struct record_options *options = recorder->options;
    struct supervisor *supervisor = &recorder->supervisor;
    struct clock_reading start = clock_read();
    TRY(supervisor_start(
        supervisor,
        &(struct supervisor_options){options->command, options->wait_for_descendants, TASK_TRACE, false, NULL}, error));
    struct recording *recording = supervisor->host.recording;
    /* Whatever goes wrong here, the program still needs its signals relayed until it ends. */
    int failure = start_recording(recorder, start);
    recording->closed = failure != 0;
    while (supervisor_wait(supervisor, -1)) {
        if (failure)
            continue;
        planner_answer(&recorder->planner, recording);
        expected_rows_take(recording, NULL, note_unobserved, recorder);
    }
    recorder->result->pid = supervisor->family.pid;
    recorder->result->wait_status = supervisor->family.wait_status;
    if (failure)
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot record: ", strerror(failure), "\n",
                    "check the file's directory, and ulimit -a");
    finish_recording(recorder);
    return recorder->planner.is_out_of_memory || recorder->drainer.is_out_of_memory ? FAIL_NO_MEMORY(error)
                                                                                    : GRAPNEL_OK;
}

enum grapnel_status trace_record(const struct record_options *options, struct record_result *result,
                                 struct grapnel_error *error)
{
    *result = (struct record_result){.has_agent = true};
    struct recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder)
        return FAIL_NO_MEMORY(error);
    recorder->options = options;
    recorder->result = result;
    recorder->planner = (struct planner){.selection = options->selection, .catalogue = &recorder->catalogue};
    recorder->fd = recorder->snapshot_socket = -1;
    enum grapnel_status status = supervise(recorder, error);
    supervisor_close(&recorder->supervisor);
    close_at(&recorder->snapshot_socket);
    options->on_end();
    planner_finish(&recorder->planner);
    sink_finish(&result->sink);
    close_at(&recorder->fd);
    planner_free(&recorder->planner);
    catalogue_close(&recorder->catalogue);
    table_free(&recorder->unobserved, NULL);
    free(recorder);
    return status;
}

void record_result_free(struct record_result *result)
{
    proc_list_free(&result->alive);
    sink_close(&result->sink);
    bytes_free(&result->end);
}

bool record_write_kept(FILE *stream, const void *result)
{
    struct record_result *recorded = (struct record_result *)result;
    sink_write_kept(&recorded->sink, stream);
    return !recorded->end.failed && fwrite(recorded->end.data, recorded->end.size, 1, stream) == 1;
}
