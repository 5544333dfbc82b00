#include "cli/shell_input.h"

#include "cli/shell_completion.h"
#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/optional_library.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

#define PROMPT "grapnel> "
#define EDIT(name) FUNCTION_IN(input.library, name)

enum {
    HISTORY_SIZE = 1000,
    MAX_LINE = 1 << 16,
};

static const struct optional_library libedit = {"edit lines", "libedit2", {"libedit.so.2", "libedit.so.0"}};

static struct {
    struct shell *shell;
    bool is_interactive;
    void *library;
    EditLine *editor; /* NULL for plain lines */
    History *history;
    char history_path[PATH_MAX];
} input;

/* Signals are held back, so it waits for their descriptor too. */
static bool read_byte(char *byte)
{
    struct pollfd sources[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = input.shell->target->options.interrupt_fd, .events = POLLIN}};
    return TEMP_FAILURE_RETRY(poll(sources, LENGTH_OF(sources), -1)) > 0 && !sources[1].revents &&
           read(STDIN_FILENO, byte, 1) == 1;
}

static int read_character(EditLine *editor, wchar_t *character)
{
    (void)editor;
    mbstate_t state = {0};
    for (char byte; read_byte(&byte);) {
        size_t length = mbrtowc(character, &byte, 1, &state);
        if (length <= 1)
            return 1;
        if (length == (size_t)-1)
            state = (mbstate_t){0};
    }
    return -1;
}

static char *prompt(EditLine *editor)
{
    (void)editor;
    return PROMPT;
}

static unsigned char complete(EditLine *editor, int key)
{
    (void)key;
    const LineInfo *line = EDIT(el_line)(editor);
    char typed[MAX_LINE];
    snprintf(typed, sizeof typed, "%.*s", (int)(line->cursor - line->buffer), line->buffer);
    bool has_listed = false;
    AUTO_FREE char *more = shell_complete(input.shell, typed, &has_listed);
    if (more && EDIT(el_insertstr)(editor, more) == 0)
        return CC_REFRESH;
    return has_listed ? CC_REDISPLAY : CC_ERROR;
}

/* Makes the directories on the way. */
static void place_history(void)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    bool has_state = state && state[0] == '/';
    if (!has_state && !(home && home[0] == '/'))
        return;
    char *path = input.history_path;
    snprintf(path, sizeof input.history_path, "%s%s/grapnel/history", has_state ? state : home,
             has_state ? "" : "/.local/state");
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
}

enum grapnel_status shell_input_open(struct shell *shell, bool is_interactive, struct grapnel_error *error)
{
    input.shell = shell;
    input.is_interactive = is_interactive;
    if (!is_interactive || !isatty(STDOUT_FILENO))
        return GRAPNEL_OK;
    TRY(optional_library_open(&libedit, &input.library, error));
    setlocale(LC_CTYPE, "");
    if (!(input.history = EDIT(history_init)()) || !(input.editor = EDIT(el_init)("grapnel", stdin, stdout, stderr)))
        return FAIL_NO_MEMORY(error);
    HistEvent event;
    place_history();
    EDIT(history)(input.history, &event, H_SETSIZE, HISTORY_SIZE);
    EDIT(history)(input.history, &event, H_SETUNIQUE, 1);
    EDIT(history)(input.history, &event, H_LOAD, input.history_path);
    EDIT(el_set)(input.editor, EL_EDITOR, "emacs");
    EDIT(el_set)(input.editor, EL_PROMPT, prompt);
    EDIT(el_set)(input.editor, EL_GETCFN, read_character);
    EDIT(el_set)(input.editor, EL_HIST, EDIT(history), input.history);
    EDIT(el_set)(input.editor, EL_ADDFN, "complete", "Complete a command or a symbol", complete);
    EDIT(el_set)(input.editor, EL_BIND, "^I", "complete", NULL);
    EDIT(el_set)(input.editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    EDIT(el_source)(input.editor, NULL);
    return GRAPNEL_OK;
}

static char *edited_line(void)
{
    int count = 0;
    /* Otherwise the prompt comes first, and the terminal swallows a Ctrl-D that is typed at once. */
    EDIT(el_set)(input.editor, EL_PREP_TERM, 1);
    const char *line = EDIT(el_gets)(input.editor, &count);
    if (!line || count <= 0)
        return NULL;
    HistEvent event;
    if (line[0] != '\n')
        EDIT(history)(input.history, &event, H_ENTER, line);
    return strdup(line);
}

/* What is beyond any command's length is dropped. */
static char *plain_line(void)
{
    if (input.is_interactive) {
        fputs(PROMPT, stderr);
        fflush(stderr);
    }
    char line[MAX_LINE];
    size_t length = 0;
    char byte = 0;
    while (read_byte(&byte) && byte != '\n')
        if (length < sizeof line)
            line[length++] = (char)(byte ?: '?');
    return (length || byte == '\n') && !shell_is_interrupted(input.shell) ? strndup(line, length) : NULL;
}

char *shell_input_line(void)
{
    return input.editor ? edited_line() : plain_line();
}

void shell_input_close(void)
{
    HistEvent event;
    if (input.editor) {
        EDIT(history)(input.history, &event, H_SAVE, input.history_path);
        EDIT(el_end)(input.editor);
    }
    if (input.history)
        EDIT(history_end)(input.history);
}
