/* The input is a file of suppressions, and a baseline. Whatever is accepted is applied to a small process. */
#include "fuzz.h"

#include "outside/analysis/threads/baseline.h"
#include "outside/analysis/threads/suppressions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct grapnel_location location = {.function = "worker", .file = "/src/pool.c"};
    struct leaked_thread thread = {.is_running = true, .name = "pool"};
    struct site site = {.routine.location = &location, .counts.running = 1, .threads = {&thread, 1, 1}};
    struct site *sites[] = {&site};
    struct process process = {.executable = "/bin/app", .counts.running = 1, .sites = {sites, 1, 1}};
    /* Regular expressions are libc's to parse, and some take it minutes. */
    FILE *stream = size && !memmem(data, size, "re:", 3) ? fmemopen((void *)data, size, "r") : NULL;
    if (!stream)
        return 0;
    struct suppressions suppressions = {0};
    if (suppressions_read(&suppressions, stream, "file", NULL) == GRAPNEL_OK)
        suppressions_apply(&suppressions, &process);
    suppressions_free(&suppressions);
    rewind(stream);
    struct baseline baseline = {0};
    if (baseline_read(&baseline, stream, "file", NULL) == GRAPNEL_OK)
        baseline_compare(&baseline, &process);
    baseline_free(&baseline);
    fclose(stream);
    if (process.counts.running + process.suppressed != 1)
        abort();
    return 0;
}
