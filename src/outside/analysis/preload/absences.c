#include "outside/analysis/preload/absences.h"

#include "outside/analysis/preload/loader_probe.h"
#include "outside/control/command.h"
#include "outside/control/expected.h"

#include <sys/wait.h>

enum {
    LOADER_FAILED = 127
};

static void add(struct absences *absences, enum cause cause, const char *program, const char *detail, const char *fix)
{
    if (!absences->is_hopeless)
        result_add_problem(absences->result, &absences->result->problems,
                           (struct problem){cause, program, detail, fix});
}

static void add_cleared(struct absences *absences, const char *program)
{
    add(absences, CAUSE_ENVIRONMENT_CLEARED, program,
        "it was started without the library in LD_PRELOAD, as by env -i, sudo or an exec with its own environment",
        absences->result->is_forced ? "give it fewer than 1,024 variables, and an LD_PRELOAD of under 1,000 bytes"
                                    : "set LD_PRELOAD again where it is started; or run it under `grapnel preload`");
}

static void take_row(const struct process_row *row, void *context)
{
    struct absences *absences = context;
    static const enum cause causes[PROGRAM_KIND_COUNT] = {
        [PROGRAM_STATIC] = CAUSE_STATIC_EXECUTABLE,
        [PROGRAM_PRIVILEGED] = CAUSE_SECURE_EXECUTION,
        [PROGRAM_FOREIGN_CPU] = CAUSE_WRONG_ARCHITECTURE,
    };
    struct preload_result *result = absences->result;
    const char *program = row->executable;
    const char *refusal = row->refusal;
    unsigned kind = row->program_kind < PROGRAM_KIND_COUNT ? row->program_kind : PROGRAM_UNKNOWN;
    struct program_obstacle obstacle = program_obstacle(kind);
    if (row->state == PROCESS_REFUSED)
        result_add_blind_spot(result, program, result_print(result, "%.*s", (int)strcspn(refusal, "\n"), refusal));
    else if (causes[kind] && !(kind == PROGRAM_FOREIGN_CPU && absences->is_hopeless))
        add(absences, causes[kind], program, obstacle.cause, obstacle.remedy);
    else if (row->library_dropped)
        add_cleared(absences, program);
    else if (row_awaits_agent(row) && row->end == END_EXIT && row->end_value == LOADER_FAILED)
        result_add_path(result, &absences->failed, program);
    else if (!row_died_loading(row))
        result_add_blind_spot(result, program, row_why_expected(row));
}

void absences_take_rows(struct absences *absences, struct recording *recording, const uint32_t *last_serial)
{
    expected_rows_take(recording, last_serial, take_row, absences);
}

static void explain_image(struct absences *absences, const struct load *load)
{
    const char *program = load->binary->module->path;
    if (load->flags & LOAD_WITHOUT_VARIABLE)
        add_cleared(absences, program);
    else if (absences->preload[0] != '/')
        add(absences, CAUSE_NOT_FOUND, program,
            "the loader did not find the library for it, as after a change of directory or of LD_LIBRARY_PATH",
            "give the library's full path; or run it under `grapnel preload`");
    else if (!loader_find_missing(program, absences->preload, absences->result))
        add(absences, CAUSE_NOT_FOUND, program, "the loader could not open or map the library for it",
            "let its user read the library, from its root directory, on a file system without noexec");
}

void absences_finish(struct absences *absences, const struct survey *survey, const char *program)
{
    struct preload_result *result = absences->result;
    VECTOR_FOR_EACH (load, &survey->tree.loads) {
        result->is_loaded |= (*load)->flags & LOAD_OF_LIBRARY;
        if (((*load)->flags & LOAD_OF_EXECUTABLE) && ((*load)->flags & LOAD_WITHOUT_LIBRARY))
            explain_image(absences, *load);
    }
    VECTOR_FOR_EACH (path, &absences->failed)
        if (!loader_find_missing(*path, absences->preload, result))
            result_add_blind_spot(result, *path, "the loader gave up on it, and not because of the library");
    /* A function is bound at its first call, and the loader ends the program if there is none. */
    if (!absences->failed.count && WIFEXITED(result->wait_status) && WEXITSTATUS(result->wait_status) == LOADER_FAILED)
        loader_find_missing(program, absences->preload, result);
}
