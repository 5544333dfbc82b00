/* What each command of the shell does. */
#include "cli/shell.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/places.h"
#include "outside/analysis/typed_place.h"
#include "outside/report/stack_formats.h"
#include "outside/report/target_text.h"
#include "outside/support/near_names.h"
#include "outside/support/typed_text.h"

#include <poll.h>

enum {
    DEFAULT_DUMP_SIZE = 128,
    MAX_DUMP_SIZE = 64 << 20,
};

bool shell_is_interrupted(const struct shell *shell)
{
    struct pollfd signals = {.fd = shell->target->options.interrupt_fd, .events = POLLIN};
    return poll(&signals, 1, 0) > 0;
}

/* Of equal ids the last wins, which in a kernel is a task's and not a CPU's. The count if there is none. */
static size_t number_of_tid(const struct target *target, uint64_t tid)
{
    for (size_t number = target->threads.count; number-- > 0;)
        if ((uint64_t)target->threads.items[number].tid == tid)
            return number;
    return target->threads.count;
}

/* NULL if the target has no threads. */
static struct target_thread *current_thread(struct shell *shell)
{
    struct target *target = shell->target;
    if (shell->thread >= target->threads.count || target->threads.items[shell->thread].tid != shell->tid)
        shell->thread = number_of_tid(target, (uint64_t)shell->tid);
    if (shell->thread == target->threads.count)
        shell->thread = 0;
    if (!target->threads.count)
        return NULL;
    shell->tid = target->threads.items[shell->thread].tid;
    return &target->threads.items[shell->thread];
}

static enum grapnel_status print_stacks(struct shell *shell, struct target_thread *threads, size_t count,
                                        struct grapnel_error *error)
{
    CLEANUP(stack_result_free) struct stack_result result;
    TRY(stack_result_take(shell->target, threads, count, &result, error));
    VECTOR_FOR_EACH (group, &result.groups) {
        fputs(group == result.groups.items ? "" : "\n", shell->page.stream);
        page_stack_group(&shell->page, *group);
    }
    return GRAPNEL_OK;
}

static enum grapnel_status show_stack(struct shell *shell, char *argument, struct grapnel_error *error)
{
    (void)argument;
    return print_stacks(shell, current_thread(shell), 1, error);
}

static enum grapnel_status show_all_stacks(struct shell *shell, char *argument, struct grapnel_error *error)
{
    (void)argument;
    return print_stacks(shell, shell->target->threads.items, shell->target->threads.count, error);
}

static void print_thread(struct shell *shell, size_t number)
{
    page_print(&shell->page, STYLE_STRONG, "%c %3zu  ", number == shell->thread ? '*' : ' ', number);
    page_thread(&shell->page, &shell->target->threads.items[number]);
    fputc('\n', shell->page.stream);
}

static enum grapnel_status show_or_switch_thread(struct shell *shell, char *argument, struct grapnel_error *error)
{
    size_t count = shell->target->threads.count;
    current_thread(shell);
    if (!argument[0]) {
        for (size_t number = 0; number < count; number++)
            print_thread(shell, number);
        return GRAPNEL_OK;
    }
    char *last = argument + strlen(argument) - 1;
    if (*last == 's' && last > argument) /* as in WinDbg */
        *last = '\0';
    bool is_id = argument[0] == '~';
    uint64_t number = 0;
    bool is_found = typed_place_number(argument + is_id, &number);
    if (is_found && (is_id || number >= count)) {
        struct target *target = shell->target;
        if (target->operations->list_tasks)
            TRY(target->operations->list_tasks(target, error));
        number = number_of_tid(target, number);
        is_found =
            number < target->threads.count && strcmp(target_thread_kind(&target->threads.items[number]), "CPU") != 0;
    }
    if (!is_found)
        return FAIL(error, GRAPNEL_NOT_FOUND, "there is no thread ", argument + is_id, "\n", "`~` lists them");
    shell->thread = number;
    shell->tid = shell->target->threads.items[number].tid;
    print_thread(shell, number);
    return GRAPNEL_OK;
}

static enum grapnel_status show_registers(struct shell *shell, char *argument, struct grapnel_error *error)
{
    (void)argument;
    struct target_thread *thread = current_thread(shell);
    TRY(target_read_registers(shell->target, thread, error));
    if (!thread->registers.known)
        return FAIL(error, GRAPNEL_NOT_FOUND,
                    "this thread's registers cannot be read: ", thread->unreadable_because ?: "the target has none",
                    "\n", "switch to another with `~N`");
    page_registers(&shell->page, shell->target->cpu, thread);
    return GRAPNEL_OK;
}

struct listing {
    struct shell *shell;
    size_t count;
};

static bool list_symbol(const struct module *module, const struct grapnel_symbol *symbol, void *context)
{
    struct listing *listing = context;
    page_symbol(&listing->shell->page, module, symbol);
    return ++listing->count % 64 || !shell_is_interrupted(listing->shell);
}

static enum grapnel_status examine_symbols(struct shell *shell, char *pattern, struct grapnel_error *error)
{
    struct listing listing = {shell, 0};
    TRY(places_search(shell->target, pattern, GRAPNEL_SEARCH_SIGNATURES, list_symbol, &listing, error));
    return listing.count ? GRAPNEL_OK
                         : FAIL(error, GRAPNEL_NOT_FOUND, "no symbol matches '", pattern, "'\n",
                                "a glob must match the whole name: try *NAME*");
}

static enum grapnel_status list_modules(struct shell *shell, char *argument, struct grapnel_error *error)
{
    (void)argument;
    VECTOR_FOR_EACH (module, &shell->target->modules) {
        TRY(target_module_file(shell->target, module, error));
        page_module(&shell->page, module);
    }
    return GRAPNEL_OK;
}

static enum grapnel_status name_address(struct shell *shell, char *text, struct grapnel_error *error)
{
    struct frame frame;
    TRY(typed_place_name(shell->target, current_thread(shell), text, &frame, error));
    if (!frame.module && !frame.location->function)
        return FAIL(error, GRAPNEL_NOT_FOUND, text, " is in no module\n", "`lm` lists them");
    page_place(&shell->page, &frame);
    return GRAPNEL_OK;
}

/* After an L it is hex, as in WinDbg. */
static bool parse_count(const char *text, uint64_t *count)
{
    const char *rest = text[0] == 'L' || text[0] == 'l' ? typed_hex(text + 1, count) : NULL;
    return rest ? !*rest : typed_place_number(text, count);
}

static enum grapnel_status dump_memory(struct shell *shell, char *text, size_t unit, struct grapnel_error *error)
{
    uint64_t count = DEFAULT_DUMP_SIZE / unit;
    char *count_text = text + strcspn(text, BLANKS);
    if (*count_text) {
        *count_text = '\0';
        count_text = typed_trim(count_text + 1);
        if (!parse_count(count_text, &count) || !count || count > MAX_DUMP_SIZE / unit)
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", count_text, "' is not a count\n",
                        "give one as in 16 or 0x10, for at most 64 MiB");
    }
    struct memory_line line = {0};
    TRY(typed_place_address(shell->target, current_thread(shell), text, &line.address, error));
    for (uint64_t done = 0; done < count * unit && !(done % 4096 == 4080 && shell_is_interrupted(shell));) {
        line.size = LESSER(count * unit - done, (uint64_t)BYTES_PER_LINE);
        line.readable = target_read(shell->target, line.address, line.bytes, line.size);
        if (line.readable)
            page_memory(&shell->page, &line, unit);
        if (line.readable < line.size)
            return FAIL(error, GRAPNEL_NOT_FOUND, done + line.readable ? "cannot read further from " : "cannot read ",
                        text, ": the memory is not mapped, or not in the file\n", "`lm` shows where the modules are");
        done += line.size;
        line.address += line.size;
    }
    return GRAPNEL_OK;
}

static enum grapnel_status dump_bytes(struct shell *shell, char *argument, struct grapnel_error *error)
{
    return dump_memory(shell, argument, 1, error);
}

static enum grapnel_status dump_words(struct shell *shell, char *argument, struct grapnel_error *error)
{
    return dump_memory(shell, argument, sizeof(uint64_t), error);
}

static enum grapnel_status go(struct shell *shell, char *argument, struct grapnel_error *error)
{
    (void)argument;
    if (shell->target->options.pid || shell->target->options.remote)
        fputs("running until Ctrl-C\n", shell->page.stream);
    fflush(shell->page.stream);
    shell->has_run = true;
    return target_run(shell->target, error);
}

static enum grapnel_status show_help(struct shell *shell, char *argument, struct grapnel_error *error)
{
    (void)argument, (void)error;
    shell_print_commands(shell->page.stream);
    return GRAPNEL_OK;
}

static enum grapnel_status quit(struct shell *shell, char *argument, struct grapnel_error *error)
{
    (void)argument, (void)error;
    shell->is_over = true;
    return GRAPNEL_OK;
}

static const struct command {
    const char *name, *argument, *summary; /* a synonym has no summary */
    enum grapnel_status (*run)(struct shell *shell, char *argument, struct grapnel_error *error);
    enum {
        NEEDS_NOTHING,
        NEEDS_TARGET,
        NEEDS_THREADS
    } needs;
} commands[] = {
    {"k", "", "the current thread's stack; also bt", show_stack, NEEDS_THREADS},
    {"bt", "", NULL, show_stack, NEEDS_THREADS},
    {"~*k", "", "every thread's stack", show_all_stacks, NEEDS_THREADS},
    {"~", "[N]", "list the threads, or switch to number N; ~~ID goes by id", show_or_switch_thread, NEEDS_THREADS},
    {"r", "", "the current thread's registers", show_registers, NEEDS_THREADS},
    {"x", "PATTERN", "the symbols that match a glob, as in libc!*alloc", examine_symbols, NEEDS_TARGET},
    {"lm", "", "list the modules", list_modules, NEEDS_TARGET},
    {"ln", "ADDRESS", "name an address", name_address, NEEDS_TARGET},
    {"db", "ADDRESS [COUNT]", "show bytes", dump_bytes, NEEDS_TARGET},
    {"dq", "ADDRESS [COUNT]", "show 64-bit words", dump_words, NEEDS_TARGET},
    {"g", "", "let a live target run until Ctrl-C", go, NEEDS_NOTHING},
    {"help", "", "show this list", show_help, NEEDS_NOTHING},
    {"q", "", "quit", quit, NEEDS_NOTHING},
    {"quit", "", NULL, quit, NEEDS_NOTHING},
    {"exit", "", NULL, quit, NEEDS_NOTHING},
};

const char *shell_command_name(size_t number)
{
    return number < LENGTH_OF(commands) ? commands[number].name : NULL;
}

void shell_print_commands(FILE *stream)
{
    for (const struct command *command = commands; command < commands + LENGTH_OF(commands); command++)
        if (command->summary)
            fprintf(stream, "  %s %-*s %s\n", command->name, 19 - (int)strlen(command->name), command->argument,
                    command->summary);
    fputs("An ADDRESS is hex, a register or [MODULE!]NAME, with or without +OFFSET or -OFFSET.\n", stream);
}

/* Only `~` needs no blank before its argument. */
static const struct command *find_command(const char *line)
{
    for (const struct command *command = commands; command < commands + LENGTH_OF(commands); command++) {
        size_t length = strlen(command->name);
        if (!strncasecmp(line, command->name, length) && (strchr(BLANKS, line[length]) || !strcmp(command->name, "~")))
            return command;
    }
    return NULL;
}

enum grapnel_status shell_execute(struct shell *shell, char *line, struct grapnel_error *error)
{
    shell->has_run = false;
    line = typed_trim(line);
    if (!line[0])
        return GRAPNEL_OK;
    const struct command *command = find_command(line);
    if (!command) {
        line[strcspn(line, BLANKS)] = '\0';
        struct near_names near = {.typed = line};
        for (size_t i = 0; i < LENGTH_OF(commands) && strlen(line) > 2; i++)
            near_names_offer(&near, commands[i].name);
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", line, "' is not a command\n", near_names_sentence(&near),
                    "`help` lists them");
    }
    char *argument = typed_trim(line + strlen(command->name));
    if (command->argument[0] != '[' && !argument[0] != !command->argument[0])
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "`", command->name, "` takes ",
                    command->argument[0] ? command->argument : "no argument", "\n", "see `help`");
    if (command->needs != NEEDS_NOTHING)
        TRY(target_hold(shell->target, error));
    if (command->needs == NEEDS_THREADS && !shell->target->threads.count)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "this target has no threads\n", "open one with -p, --core or --remote");
    return command->run(shell, argument, error);
}
