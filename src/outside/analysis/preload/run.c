#include "outside/analysis/preload/run.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/preload/absences.h"
#include "outside/analysis/preload/judge.h"
#include "outside/analysis/preload/library_file.h"
#include "outside/control/command.h"
#include "outside/control/supervisor.h"
#include "outside/support/mapping_guard.h"

/* The loader has work to do meanwhile. */
static void read_ahead(struct survey *survey, struct library_file *file, const char *program)
{
    struct preload_result *result = survey->result;
    struct mapping_guard guard;
    mapping_guard_begin(&guard);
    result->is_out_of_memory |= file->linked.file.elf && !library_note_own_calls(survey->library, &file->linked);
    linked_file_close(&file->linked);
    if (result->is_forced)
        survey_expect(survey, program);
    if (!mapping_guard_end(&guard))
        result_add_blind_spot(result, result->library, "it, or the program's file, was overwritten as it was read");
}

static enum grapnel_status supervise(const struct preload_options *options, const char *program,
                                     struct library_file *file, struct survey *survey, struct absences *absences,
                                     struct grapnel_error *error)
{
    struct preload_result *result = survey->result;
    struct supervisor_options launch = {options->command, options->wait_for_descendants,
                                        options->is_forced ? TASK_PRELOAD : TASK_WHY, false, absences->preload};
    CLEANUP(supervisor_close) struct supervisor supervisor;
    TRY(supervisor_start(&supervisor, &launch, error));
    struct recording *recording = supervisor.host.recording;
    result->pid = supervisor.family.pid;
    read_ahead(survey, file, program);
    /* Requests come in bursts, which reading must not hold up. */
    for (bool is_in_burst = true; supervisor_wait(&supervisor, survey_is_behind(survey) ? is_in_burst : -1);) {
        is_in_burst = survey_answer(survey, recording);
        if (!is_in_burst && survey_is_behind(survey))
            survey_read_next(survey);
        absences_take_rows(absences, recording, NULL);
    }
    uint32_t last_serial = supervisor_settle(&supervisor, &result->alive);
    survey_answer(survey, recording);
    absences_take_rows(absences, recording, &last_serial);
    survey_catch_up(survey);
    result->wait_status = supervisor.family.wait_status;
    result->lost = recording->lost;
    return GRAPNEL_OK;
}

enum grapnel_status preload_run(const struct preload_options *options, struct preload_result *result,
                                struct grapnel_error *error)
{
    *result = (struct preload_result){
        .command = options->command, .library = options->library, .is_forced = options->is_forced};
    CLEANUP(pattern_free) struct pattern except = {0};
    if (options->except)
        TRY(pattern_compile(&except, options->except, error));
    char program[PATH_MAX];
    enum program_kind kind = PROGRAM_UNKNOWN;
    TRY(command_resolve(options->command[0], program, &kind, error));
    CLEANUP(library_free) struct library library = {0};
    CLEANUP(library_file_close) struct library_file file = {0};
    TRY(library_file_open(&file, program, &library, result, error));

    CLEANUP(survey_free)
    struct survey survey = {.library = &library, .result = result, .except = options->except ? &except : NULL};
    struct absences absences = {.result = result, .preload = file.preload, .is_hopeless = result->problems.count};
    enum grapnel_status status = supervise(options, program, &file, &survey, &absences, error);
    if (status == GRAPNEL_OK) {
        options->on_end();
        absences_finish(&absences, &survey, program);
        survey_judge(&survey);
    }
    free(absences.failed.items);
    return status == GRAPNEL_OK && result->is_out_of_memory ? FAIL_NO_MEMORY(error) : status;
}
