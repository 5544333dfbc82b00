#include "outside/control/launch.h"

#include "core/base/error.h"
#include "core/layout/process_row.h"
#include "outside/control/command.h"
#include "outside/support/arena.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *preload_variable(struct arena *arena, const struct launch *launch)
{
    const char *existing = getenv("LD_PRELOAD");
    const char *library = launch->host->recording->library;
    const char *agent = launch->kind == PROGRAM_FOREIGN_CPU ? "" : launch->agent_path;
    size_t size = sizeof PRELOAD_PREFIX "::" + strlen(library) + (existing ? strlen(existing) : 0) + strlen(agent);
    char *variable = arena_allocate(arena, size);
    if (variable) {
        struct text text = text_in(variable, size);
        invitation_write_preload(&text, library, existing, agent);
    }
    return variable;
}

static char **make_environment(struct arena *arena, const struct launch *launch)
{
    size_t count = environment_count(environ);
    char **environment = arena_allocate(arena, (count + 3) * sizeof *environment);
    char *preload = preload_variable(arena, launch);
    char *invitation = arena_print(arena, INVITATION_VARIABLE "=%s", (const char *)&launch->host->invitation);
    if (!environment || !preload || !invitation)
        return NULL;
    invitation_copy_environment(environment, environ, count, preload, invitation);
    return environment;
}

static _Noreturn void become_program(const struct launch *launch, char **environment, int failure_pipe)
{
    struct recording *recording = launch->host->recording;
    struct process_row *row = process_row_claim(recording, getpid(), PROCESS_EXPECTED, launch->path);
    row->is_command = true;
    row->program_kind = (uint8_t)launch->kind;
    row->pid_namespace = process_own_pid_namespace();
    process_row_publish(recording, row);
    signal_relay_restore(launch->relay);
    int number = command_exec(launch->path, launch->command, environment);
    _exit(write(failure_pipe, &number, sizeof number) < 0);
}

enum grapnel_status launch_program(const struct launch *launch, int *pid, struct grapnel_error *error)
{
    CLEANUP(arena_free) struct arena arena = {0};
    char **environment = make_environment(&arena, launch);
    if (!environment)
        return FAIL_NO_MEMORY(error);
    int ends[2] = {-1, -1};
    *pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (*pid == 0)
        become_program(launch, environment, ends[1]);
    close_at(&ends[1]);
    AUTO_CLOSE int failure_pipe = ends[0];
    if (*pid < 0)
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot start ", launch->command[0], ": ", strerror(errno), "\n",
                    "check ulimit -a and pids.max");

    int number = 0;
    if (read(failure_pipe, &number, sizeof number) <= 0)
        return GRAPNEL_OK;
    waitpid(*pid, NULL, 0);
    return command_exec_failed(launch->command[0], number, error);
}

void launch_drop_inherited_descriptors(void)
{
    /* These two stay taken, or a file that we open later could become one of them. */
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);

    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return;
    for (int fd; (fd = directory_next_number(directory));)
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            close(fd);
    closedir(directory);
}
