/* `grapnel sym`, which is also `grapnel-addr2line`: takes its questions, and gives its exit status. */
#include "cli/cli.h"
#include "cli/sym_options.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/report/output.h"
#include "outside/report/progress.h"
#include "outside/support/files.h"
#include "outside/support/typed_text.h"
#include "outside/symbols/function_pattern.h"
#include "outside/symbols/typed_address.h"

#include <errno.h>
#include <unistd.h>

enum {
    MAX_COMPLAINTS = 10,
    MAX_LINE = 16 << 20
};

struct job {
    size_t line_length; /* so far, of the last that was read */
    struct sym_request request;
    bool is_addr2line; /* whose callers mark the end of an answer by sending a line that is no address */
    struct module module;
    bool is_object;
    uint64_t section_start, section_size;
    struct sym_writer writer;
    struct arena locations;
    size_t warnings_shown, failures, matches;
};

static void complain(struct job *job, const struct grapnel_error *error)
{
    if (job->failures++ < MAX_COMPLAINTS)
        cli_complain(error);
}

static void show_new_warnings(struct job *job)
{
    for (const char *warning; (warning = grapnel_symbols_warning(job->module.symbols, job->warnings_shown));) {
        cli_warn(warning);
        job->warnings_shown++;
    }
}

/* `frame->address` is a symbol's, or a number as it was typed. Makes it what is shown, and `module_offset` what is
 * looked up. False if there is nothing there. */
static bool place(const struct job *job, bool is_symbol, struct frame *frame)
{
    frame->module_offset = frame->address + (is_symbol ? 0 : job->section_start);
    if (job->request.section) {
        frame->address = frame->module_offset - job->section_start;
        return frame->address < job->section_size;
    }
    if (job->is_object && is_symbol)
        frame->address = symbols_offset_in_object(job->module.symbols, frame->address);
    return !job->is_object || is_symbol ||
           symbols_address_in_object(job->module.symbols, frame->address, &frame->module_offset);
}

/* False when out of memory. */
static bool answer(struct job *job, const char *text)
{
    static const struct grapnel_location unknown;
    const struct sym_request *request = &job->request;
    struct frame frame = {.module = &job->module, .location = &unknown};
    struct grapnel_error error;
    bool is_symbol = false;
    enum grapnel_status status = typed_address(job->module.symbols, text, &frame.address, &is_symbol, &error);
    if (status == GRAPNEL_INVALID_ARGUMENT && text[0] && !job->is_addr2line)
        complain(job, &error);

    if (status == GRAPNEL_OK && place(job, is_symbol, &frame))
        status = symbols_locate(job->module.symbols, frame.module_offset,
                                request->lookup_flags | request->format->lookup_flags, &job->locations, &frame.location,
                                NULL);
    if (status == GRAPNEL_OK || request->format->answers_every_line)
        request->format->address(&job->writer, &frame);
    arena_clear(&job->locations);
    return status != GRAPNEL_NO_MEMORY;
}

/* Answers go out before each wait for more, so a caller gets them at once and a file's lines still share a write. */
static ssize_t flush_and_read(void *context, char *buffer, size_t size)
{
    struct job *job = context;
    if (lseek(STDIN_FILENO, 0, SEEK_CUR) < 0) /* waiting for a person or a pipe is no work */
        progress_hide();
    show_new_warnings(job);
    fflush(stderr);
    ssize_t count = fflush(job->writer.stream) == 0 ? TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer, size)) : 0;
    if (count <= 0)
        return count;
    const char *newline = memrchr(buffer, '\n', (size_t)count);
    job->line_length = newline ? (size_t)(buffer + count - newline - 1) : job->line_length + (size_t)count;
    return job->line_length > MAX_LINE ? -1 : count;
}

static bool answer_lines(struct job *job)
{
    FILE *input = fopencookie(job, "r", (cookie_io_functions_t){.read = flush_and_read});
    if (!input)
        return false;
    char buffer[1 << 16];
    setvbuf(input, buffer, _IOFBF, sizeof buffer);
    char *line = NULL;
    size_t capacity = 0;
    bool is_whole = true;
    for (ssize_t length; is_whole && (length = getline(&line, &capacity, input)) > 0 && !ferror(input);) {
        /* A NUL, as in UTF-16, must not cut the line down to another address. */
        for (char *nul = line; (nul = memchr(nul, '\0', (size_t)(line + length - nul)));)
            *nul = '?';
        is_whole = answer(job, typed_trim(line));
    }
    struct grapnel_error error;
    if (ferror(input) &&
        FAIL(&error, GRAPNEL_SYSTEM_ERROR, "cannot read stdin: ",
             job->line_length > MAX_LINE ? "a line is over 16 MiB\ngive one address on each line" : strerror(errno)))
        complain(job, &error);
    free(line);
    fclose(input);
    return is_whole;
}

static bool write_match(const struct grapnel_symbol *symbol, void *context)
{
    struct job *job = context;
    const char *section = job->request.section;
    struct grapnel_symbol shown = *symbol;
    shown.address = symbol->section ? symbol->section_offset : symbol->address - job->section_start;
    bool has_place = symbol->kind != GRAPNEL_SYMBOL_ABSOLUTE && symbol->kind != GRAPNEL_SYMBOL_THREAD_LOCAL;
    if (section &&
        (symbol->section ? strcmp(symbol->section, section) != 0 : !has_place || shown.address >= job->section_size))
        return true;
    job->matches++;
    return job->request.format->symbol(&shown, &job->writer);
}

static const char *search_hint(const struct job *job)
{
    const char *text = job->request.pattern;
    CLEANUP(function_pattern_free) struct function_pattern pattern;
    if (function_pattern_compile(&pattern, text, NULL) == GRAPNEL_OK &&
        !function_pattern_allows_module(&pattern, job->module.path))
        return "what is before the ! must match the file's name; write \\! for a ! in a symbol";
    if (symbols_warn_of_missing_debug_file(job->module.symbols))
        return "it may be in the debug file";
    if (job->request.section)
        return "-j leaves out the symbols of other sections";
    if (strstr(text, "re:"))
        return "it is tried on raw names, and on demangled ones without their parameters";
    return strchr(text, '(') ? "leave out the parameters" : "a glob must match the whole name, as '*alloc*' does";
}

static void search(struct job *job)
{
    const char *pattern = job->request.pattern;
    struct grapnel_error error;
    enum grapnel_status status =
        grapnel_symbols_search(job->module.symbols, pattern, GRAPNEL_SEARCH_SIGNATURES, write_match, job, &error);
    if (status == GRAPNEL_OK && !job->matches)
        status = FAIL(&error, GRAPNEL_NOT_FOUND, "no symbol of ", job->module.path, " matches '", pattern, "'\n",
                      search_hint(job));
    if (status != GRAPNEL_OK)
        complain(job, &error);
}

static bool write_answers(FILE *stream, const void *context)
{
    struct job *job = (struct job *)context;
    const struct sym_request *request = &job->request;
    job->writer = (struct sym_writer){.stream = stream, .module = &job->module, .style = request->style};
    request->format->begin(&job->writer, request->pattern ? "symbols" : "results");
    bool is_whole = true;
    if (request->pattern)
        search(job);
    else if (!request->addresses[0])
        is_whole = answer_lines(job);
    for (char **address = request->addresses; *address && is_whole; address++)
        is_whole = answer(job, typed_trim(*address));
    return request->format->end(&job->writer) && is_whole;
}

/* Stdin can be read only once, but a file that cannot be replaced is written a second time, in place. */
struct kept_text {
    char *bytes;
    size_t size;
};

static bool write_kept_text(FILE *stream, const void *context)
{
    const struct kept_text *text = context;
    fwrite(text->bytes, 1, text->size, stream);
    return true;
}

static enum grapnel_status write_to_file(struct job *job, struct grapnel_error *error)
{
    struct output output;
    AUTO_FREE char *input = realpath(job->module.path, NULL);
    TRY(output_prepare(&output, job->request.output_path, input ? input : job->module.path, error));
    const char *addresses = job->request.addresses[0] || job->request.pattern ? NULL : "/dev/stdin";
    TRY(output_spare(&output, getpid(), addresses, "where the addresses come from", error));
    struct kept_text text = {0};
    FILE *stream = open_memstream(&text.bytes, &text.size);
    bool is_whole = stream && write_answers(stream, job) && !ferror(stream);
    is_whole = stream && fclose(stream) == 0 && is_whole;
    enum grapnel_status status =
        is_whole ? output_write(&output, getpid(), write_kept_text, &text, error) : FAIL_NO_MEMORY(error);
    free(text.bytes);
    return status;
}

static void explain_missing_lines(const struct job *job)
{
    const struct elf_file *file = symbols_file(job->module.symbols);
    if (symbols_warn_of_missing_debug_file(job->module.symbols) || !isatty(STDERR_FILENO) || !file->elf ||
        elf_file_has_dwarf(file) || elf_file_has_dwarf(symbols_debug_file(job->module.symbols)))
        return;
    struct grapnel_error hint;
    (void)FAIL(&hint, GRAPNEL_NOT_FOUND, job->module.path, " has no debug info, so no lines are known\n",
               "build it with -g, install its debug package, or set DEBUGINFOD_URLS");
    cli_complain(&hint);
}

static enum grapnel_status run(struct job *job, struct grapnel_error *error)
{
    struct sym_request *request = &job->request;
    if (!request->file.path && access("a.out", F_OK) != 0)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "no file to read, and there is no a.out\n",
                    "give one, as in `grapnel sym -e ./app 0x1234`");
    request->file.path = request->file.path ? request->file.path : "a.out";
    if (!job->is_addr2line)
        progress_show("reading the symbols");
    TRY(grapnel_symbols_open_with(&request->file, &job->module.symbols, error));
    const struct elf_file *file = symbols_file(job->module.symbols);
    job->module.build_id = file->build_id;
    job->module.path = request->file.path;
    job->is_object = elf_file_header(file).e_type == ET_REL;
    if (request->section)
        TRY(symbols_section(job->module.symbols, request->section, &job->section_start, &job->section_size, error));
    if (!request->pattern && !job->is_addr2line)
        explain_missing_lines(job);
    if (request->output_path)
        return write_to_file(job, error);
    if (!output_to_descriptor(STDOUT_FILENO, write_answers, job))
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot write the answers: ", strerror(errno));
    return GRAPNEL_OK;
}

static int command(int count, char **arguments, bool is_addr2line)
{
    /* Left to the kernel: freeing a large index piece by piece takes milliseconds. */
    static struct job job;
    job.is_addr2line = is_addr2line;
    struct grapnel_error error;
    enum grapnel_status status = sym_parse(count, arguments, &job.request, &error);
    if (status == GRAPNEL_OK && job.request.help)
        return fputs(job.request.help, stdout) < 0;
    if (status == GRAPNEL_OK && job.request.wants_version)
        return printf("%s " GRAPNEL_VERSION "\n", is_addr2line ? "grapnel-addr2line" : "grapnel") < 0;
    if (status == GRAPNEL_OK)
        status = run(&job, &error);
    show_new_warnings(&job);
    if (status != GRAPNEL_OK)
        cli_complain(&error);
    return status == GRAPNEL_INVALID_ARGUMENT ? EXIT_USAGE : status != GRAPNEL_OK || job.failures;
}

int command_sym(int count, char **arguments)
{
    return command(count, arguments, false);
}

int command_addr2line(int count, char **arguments)
{
    return command(count, arguments, true);
}
