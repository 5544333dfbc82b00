/* These hooks also run in the child of vfork, on the parent's memory: they write only to their stack and to the
 * recording. */
#include "inside/agent/follow_exec.h"

#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/program.h"
#include "core/layout/invitation.h"
#include "inside/record/libc_hook.h"
#include "inside/record/recorder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* A copy of the environment goes on the stack, of which posix_spawn's child has 32 KiB. */
enum {
    MAX_COPIED_VARIABLES = 1024,
    MAX_COPIED_PRELOAD = 2048
};

enum exec_function {
    EXECVE,
    EXECVEAT,
    FEXECVE,
};

struct exec_call {
    enum exec_function function;
    int directory;
    const char *path;
    char *const *arguments;
    int flags;
};

static const char *agent;
static char invitation[sizeof INVITATION_VARIABLE + sizeof(struct invitation)]; /* the whole variable */
DECLARE_NEXT(execve);
DECLARE_NEXT(execveat);
DECLARE_NEXT(fexecve);

static int call_libc(const struct exec_call *call, char *const *environment)
{
    if (call->function == EXECVE)
        return next_execve(call->path, call->arguments, environment);
    if (call->function == FEXECVE)
        return next_fexecve(call->directory, call->arguments, environment);
    return next_execveat(call->directory, call->path, call->arguments, environment, call->flags);
}

static bool can_be_copied(char *const *environment)
{
    const char *list = environment_value(environment, PRELOAD_PREFIX);
    return environment_count(environment) <= MAX_COPIED_VARIABLES &&
           sizeof PRELOAD_PREFIX "::" + strlen(list ? list : "") + strlen(agent) + strlen(recorder.library) <
               MAX_COPIED_PRELOAD;
}

/* With the library, the agent and the invitation put back; or else with the agent taken out, since a loader that
 * cannot load it would complain on the program's stderr. */
static NOINLINE int call_changed(const struct exec_call *call, char *const *environment, bool is_invited)
{
    if (!can_be_copied(environment))
        return call_libc(call, environment);
    char preload[MAX_COPIED_PRELOAD];
    struct text text = TEXT_IN(preload);
    invitation_write_preload(&text, is_invited ? recorder.library : "", environment_value(environment, PRELOAD_PREFIX),
                             is_invited ? agent : "");
    size_t count = environment_count(environment);
    char *copy[count + 3];
    invitation_copy_environment(copy, environment, count, text.length > strlen(PRELOAD_PREFIX) ? preload : NULL,
                                is_invited ? invitation : NULL);
    return call_libc(call, copy);
}

/* As the kernel will name it in AT_EXECFN. */
static void name_program(const struct exec_call *call, struct text text)
{
    if (call->directory != AT_FDCWD && call->path[0] != '/') {
        text_add(&text, "/dev/fd/");
        text_add_number(&text, (uint64_t)call->directory, 10);
        text_add(&text, call->path[0] ? "/" : "");
    }
    text_add(&text, call->path);
}

static enum program_kind classify(const struct exec_call *call)
{
    if (call->path[0])
        return program_classify(call->directory, call->path);
    char path[32];
    name_program(call, TEXT_IN(path));
    enum program_kind kind = program_classify(AT_FDCWD, path);
    return kind == PROGRAM_MISSING ? PROGRAM_UNKNOWN : kind;
}

/* As ldd does: the loader looks at a program, and runs none of it. */
static bool only_inspects(const struct exec_call *call, char *const *environment)
{
    const char *option =
        program_is_loader(call->path) && call->arguments && call->arguments[0] ? call->arguments[1] : NULL;
    return environment_value(environment, "LD_TRACE_LOADED_OBJECTS=") ||
           (option && (text_after(option, "--ver") || text_after(option, "--list") || text_after(option, "--help")));
}

static int announce_and_call(const struct exec_call *call, char *const *environment)
{
    struct recording *recording = recorder.recording;
    /* The kernel answers EFAULT for a bad pointer, and so must we. */
    if (!system_is_readable((uintptr_t)call->path) || (environment && !system_is_readable((uintptr_t)environment)))
        return call_libc(call, environment);
    if (!recording_is_read(recording) || only_inspects(call, environment))
        return call_changed(call, environment, false);
    enum program_kind kind = classify(call);
    if (kind == PROGRAM_MISSING)
        return call_libc(call, environment);

    uint64_t pid_namespace = process_own_pid_namespace();
    bool agent_unreadable = SYSCALL(faccessat, AT_FDCWD, agent, R_OK) < 0;
    bool cannot_load = agent_unreadable || kind == PROGRAM_FOREIGN_CPU || kind == PROGRAM_FOREIGN_LIBC;
    bool lacks_invitation =
        !environment_preloads(environment, agent) || !environment_value(environment, INVITATION_VARIABLE "=");
    bool lacks_library = recorder.library[0] && !environment_preloads(environment, recorder.library);
    bool restores = recorder.task == TASK_PRELOAD && (lacks_invitation || lacks_library) && !cannot_load &&
                    can_be_copied(environment);
    struct process_row *expected = process_row_claim(recording, (int32_t)SYSCALL(getpid), PROCESS_EXPECTED, "");
    if (expected) {
        name_program(call, TEXT_IN(expected->executable));
        expected->pid_namespace = pid_namespace;
        expected->expected_at = system_milliseconds();
        expected->program_kind = (uint8_t)kind;
        expected->agent_unreadable = agent_unreadable;
        expected->invitation_dropped = lacks_invitation && !restores;
        expected->library_dropped = lacks_library && !restores;
        process_row_publish(recording, expected);
    } else {
        recording->lost++;
    }
    struct process_row *own = recorder_existing_row();
    if (own) {
        name_program(call, TEXT_IN(own->next_executable));
        own->pid_namespace = pid_namespace;
        own->end = END_EXEC;
    }

    int result = cannot_load || restores ? call_changed(call, environment, restores) : call_libc(call, environment);

    if (own)
        own->end = END_UNKNOWN;
    if (expected)
        process_row_release(recording, expected);
    else
        recording->lost--;
    return result;
}

static int on_execve(const char *path, char *const arguments[], char *const environment[])
{
    return announce_and_call(&(struct exec_call){EXECVE, AT_FDCWD, path, arguments, 0}, environment);
}

static int on_execveat(int directory, const char *path, char *const arguments[], char *const environment[], int flags)
{
    return announce_and_call(&(struct exec_call){EXECVEAT, directory, path, arguments, flags}, environment);
}

static int on_fexecve(int fd, char *const arguments[], char *const environment[])
{
    return announce_and_call(&(struct exec_call){FEXECVE, fd, "", arguments, 0}, environment);
}

enum grapnel_status exec_follow(const char *agent_path, const char *invitation_text, struct grapnel_error *error)
{
    agent = agent_path;
    struct text text = TEXT_IN(invitation);
    text_add(&text, INVITATION_VARIABLE "=");
    text_add(&text, invitation_text);
    const struct grapnel_hook hooks[] = {LIBC_HOOK(execve), LIBC_HOOK(execveat), LIBC_HOOK(fexecve)};
    return grapnel_hook_install(hooks, LENGTH_OF(hooks), NULL, error);
}

/* Not so if a program that was not observed came in between. */
static bool announces(const struct process_row *row, const char *program)
{
    /* The loader, run as a program, rewrites AT_EXECFN; and a script with no "#!" becomes a shell. */
    if (row->end == END_UNKNOWN && (row->is_command || !getauxval(AT_BASE)))
        return row->program_kind != PROGRAM_STATIC;
    size_t length = LESSER(strlen(program) + 1, sizeof row->executable - 1);
    return memcmp(row->executable, program, length) == 0;
}

/* The newest row that expects an image in this process. Also notes that the image before this one is gone. */
static struct process_row *find_expected(struct recording *recording)
{
    int32_t pid = (int32_t)SYSCALL(getpid);
    uint64_t pid_namespace = process_own_pid_namespace();
    struct process_row *newest = NULL;
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        struct process_row *row = recording_chunk(recording, chunk);
        if (row->pid != pid || (row->pid_namespace != pid_namespace && row->pid_namespace && pid_namespace))
            continue;
        if (row->end == END_EXEC)
            row->replaced = true;
        else if (row->state == PROCESS_EXPECTED && (!newest || row->serial >= newest->serial))
            newest = row;
    }
    return newest;
}

struct process_row *exec_check_in(void)
{
    struct recording *recording = recorder.recording;
    struct process_row *row = find_expected(recording);
    if (!row)
        return NULL;
    const char *program = (const char *)getauxval(AT_EXECFN);
    if (!announces(row, program)) {
        text_copy(row->next_executable, sizeof row->next_executable, program);
        atomic_compare_exchange_strong(&row->end, &(uint32_t){END_UNKNOWN}, END_EXEC);
        return NULL;
    }
    if (!row->is_command) {
        process_row_release(recording, row);
        return NULL;
    }
    text_copy(row->executable, sizeof row->executable, recorder.executable);
    row->state = PROCESS_OBSERVED;
    return row;
}
