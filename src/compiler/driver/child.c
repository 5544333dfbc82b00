#include "compiler/driver/child.h"

#include "core/base/error.h"
#include "outside/control/command.h"
#include "outside/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void words_add_all(struct words *words, const char *const *added)
{
    for (; *added; added++)
        words->is_short |= !VECTOR_ADD(&words->list, *added);
}

void words_free(struct words *words)
{
    free(words->list.items);
}

static char *const *finish(struct words *words)
{
    return !words->is_short && VECTOR_ADD(&words->list, NULL) ? (char *const *)words->list.items : NULL;
}

enum grapnel_status words_exec(struct words *words, struct grapnel_error *error)
{
    char *const *arguments = finish(words);
    if (!arguments)
        return FAIL_NO_MEMORY(error);
    execvp(arguments[0], arguments);
    return command_exec_failed(arguments[0], errno, error);
}

enum grapnel_status child_run(struct words *command, int stream, int *output, bool *has_succeeded,
                              struct grapnel_error *error)
{
    char *const *arguments = finish(command);
    if (!arguments)
        return FAIL_NO_MEMORY(error);
    if ((*output = memfd_create("grapnel-cc", 0)) < 0)
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot make a file in memory: ", strerror(errno));

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (stream != STDOUT_FILENO)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, *output, stream);
    /* clang may be a link to ccache, which cannot see the settings. */
    CLEANUP(words_free) struct words environment = {0};
    WORDS_ADD(&environment, "CCACHE_DISABLE=1");
    words_add_all(&environment, (const char *const *)environ);
    char *const *variables = finish(&environment);
    pid_t child = 0;
    int problem = variables ? posix_spawnp(&child, arguments[0], &actions, NULL, arguments, variables) : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    if (problem)
        return command_exec_failed(arguments[0], problem, error);
    int status = 0;
    waitpid(child, &status, 0);
    *has_succeeded = status == 0;
    return GRAPNEL_OK;
}

enum grapnel_status child_read(struct words *command, int stream, char **text, struct grapnel_error *error)
{
    AUTO_CLOSE int output = -1;
    bool has_succeeded = false;
    TRY(child_run(command, stream, &output, &has_succeeded, error));
    *text = file_read("/proc/self/fd/%d", output);
    return GRAPNEL_OK;
}
