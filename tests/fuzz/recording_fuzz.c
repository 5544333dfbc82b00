/* A sound recording with the input's changes made to it, read and then written in every format. The input is
 * also the history that another grapnel hands over. */
#include "fuzz.h"

#include "core/layout/managed_records.h"
#include "outside/analysis/threads/collector.h"
#include "outside/analysis/threads/naming.h"
#include "outside/report/threads_formats.h"

enum {
    USED_CHUNKS = FIRST_CHUNK + 5
};

static void write_sound_recording(struct recording *recording)
{
    memset(recording, 0, (size_t)USED_CHUNKS * CHUNK_SIZE);
    recording->magic = RECORDING_MAGIC;
    struct process_row *process = process_row_claim(recording, 41, PROCESS_OBSERVED, "/no/such/app");
    process->is_command = true;
    process_row_publish(recording, process);
    uint32_t owner = recording_chunk_of(recording, process);

    _Atomic uint32_t cursors[4] = {0};
    struct module_record *module = recording_allocate(recording, &cursors[0], CHUNK_RECORDS, owner, 64);
    struct site_record *site = recording_allocate(recording, &cursors[0], CHUNK_RECORDS, owner, 72);
    struct text_record *text = recording_allocate(recording, &cursors[0], CHUNK_RECORDS, owner, 24);
    struct managed_stack_record *stack = recording_allocate(recording, &cursors[0], CHUNK_RECORDS, owner, 80);
    module->head.size = 64;
    site->head.size = 72;
    *text = (struct text_record){{.size = 24}};
    memcpy(text->text, "w.$Proxy1.f$$2", sizeof "w.$Proxy1.f$$2");
    uint32_t name = recording_offset_of(recording, text);
    *stack = (struct managed_stack_record){{.size = 80}, .depth = 2};
    stack->frames[0] = stack->frames[1] = (struct recorded_managed_frame){name, name, 7};
    site->managed_stack = recording_offset_of(recording, stack);
    site->pool_name = name;
    process->modules = recording_offset_of(recording, module);
    process->sites = recording_offset_of(recording, site);
    site->depth = 2;
    site->frames[1] = (struct recorded_frame){0x1234, process->modules};
    for (int i = 0; i < 4; i++) {
        struct thread_row *thread = recording_allocate(recording, &cursors[1 + i % 2],
                                                       i % 2 ? CHUNK_RELEASED : CHUNK_THREADS, owner, sizeof *thread);
        *thread = (struct thread_row){.flags = THREAD_EXISTS | (uint32_t)i, .site = process->sites, .name = "worker"};
        thread->whole_name = i < 2 ? name : 0;
    }
    struct named_thread_row *named =
        recording_allocate(recording, &cursors[3], CHUNK_RELEASED_NAMED, owner, sizeof *named);
    *named = (struct named_thread_row){{.flags = THREAD_EXISTS, .site = process->sites}, "whole"};
}

static void write_reports(struct thread_result *result, struct module_set *modules)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    VECTOR_FOR_EACH (process, &result->processes) {
        /* As if their files were gone: the paths are noise. */
        VECTOR_FOR_EACH (module, &modules->modules)
            (*module)->is_loaded = true;
        if (process_name_sites(*process, modules, true, NULL) != GRAPNEL_OK)
            abort();
        threads_print_failure(nowhere, *process, &(*process)->failures[0]);
    }
    threads_print_gates(nowhere, &(struct gates){.check = true, .has_max_running = true}, result);
    if (!threads_write_text(nowhere, result) || !threads_write_json(nowhere, result) ||
        !threads_write_matrix(nowhere, result) || !threads_write_html(nowhere, result) ||
        !threads_write_pprof(nowhere, result) || !threads_write_folded(nowhere, result))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static _Alignas(CHUNK_SIZE) uint8_t memory[RECORDING_SIZE];
    write_sound_recording((struct recording *)memory);
    /* Each change is a chunk, a place in it, and a byte. Most of what matters is near a chunk's start. */
    for (size_t i = 0; i + 3 <= size; i += 3) {
        size_t chunk = data[i] % 6 ? FIRST_CHUNK + data[i] % 6 - 1U : 0;
        memory[chunk * CHUNK_SIZE + data[i + 1] + (data[i] < 240 ? 0 : (data[i] - 240U) * 256)] = data[i + 2];
    }

    struct pattern name = {.text = "w*"};
    struct thread_result result = {.command = (char *[]){"app", NULL}};
    struct collector collector = {.recording = (struct recording *)memory, .name = size % 2 ? &name : NULL};
    FILE *history = size ? fmemopen((void *)data, size, "r") : NULL;
    if (history && (!histories_read(collector.histories, history) || fclose(history) != 0))
        abort();
    if (collector_catch_up(&collector, NULL) == GRAPNEL_OK && collector_sample(&collector, 1, NULL) == GRAPNEL_OK &&
        collector_take_all(&collector, &result.alive, 100, &result, NULL) == GRAPNEL_OK)
        write_reports(&result, &collector.modules);
    thread_result_free(&result);
    collector_free(&collector);
    return 0;
}
