/* How grapnel says that something is wrong. */
#include "cli/cli.h"
#include "core/base/text.h"
#include "outside/report/progress.h"
#include "outside/report/safe_text.h"

#include <string.h>

enum {
    MAX_MESSAGE = 1024
};

void cli_warn(const char *message)
{
    char cause[MAX_MESSAGE];
    text_copy(cause, sizeof cause, message);
    char *next_step = strrchr(cause, '\n');
    if (next_step)
        *next_step++ = '\0';
    progress_hide();
    fputs("grapnel: ", stderr);
    safe_print(stderr, cause);
    if (next_step) {
        fputs("\n         ", stderr);
        safe_print(stderr, next_step);
    }
    fputc('\n', stderr);
}

void cli_complain(const struct grapnel_error *error)
{
    cli_warn(error->message);
}
