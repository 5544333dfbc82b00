#include "cli/sym_options.h"

#include "cli/options.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/report/format.h"
#include "outside/symbols/function_pattern.h"

#include <string.h>

/* libiberty's header declares basename unless told that libc does. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

static const char help[] = "Usage: grapnel sym -e FILE [OPTION]... [ADDRESS]...\n"
                           "   or: grapnel sym -e FILE --search PATTERN\n"
                           "Print the source line of each ADDRESS, as addr2line does. With none, answer each\n"
                           "line of stdin at once. An ADDRESS is hex, or SYMBOL+OFFSET.\n"
                           "\n"
                           "  -e, --exe FILE          an ELF file or a perf-PID.map; a.out by default\n"
                           "  -a, --addresses         print each address first\n"
                           "  -f, --functions         print function names\n"
                           "  -i, --inlines           also print the callers of inlined code\n"
                           "  -C, --demangle          demangle C++ and Rust names\n"
                           "  -p, --pretty-print      print each function and its source on one line\n"
                           "  -s, --basenames         leave directories out\n"
                           "  -j, --section NAME      addresses are offsets in this section\n"
                           "      --return-addresses  look up the call before each address\n"
                           "      --search PATTERN    list the symbols that match, with parameter types: a\n"
                           "                          glob, or a POSIX extended regular expression after re:\n"
                           "      --debug-dir DIR     look for debug files here too\n"
                           "      --sysroot DIR       FILE and the paths in it are under DIR\n"
                           "      --format NAME       text (the default) or json\n"
                           "  -o, --output FILE       write to FILE; %e is the ELF file's name, and .json\n"
                           "                          picks that format\n"
                           "  -h, --help              show this help\n"
                           "  -v, --version           show the version\n"
                           "\n"
                           "Exit status: 0, also if an address has no name. 1 if FILE cannot be read, a line\n"
                           "is not an address or a search finds nothing. 2 for bad usage.\n";

enum {
    OPTION_RETURN_ADDRESSES = FIRST_LONG_OPTION,
    OPTION_SEARCH,
    OPTION_DEBUG_DIRECTORY,
    OPTION_SYSROOT,
    OPTION_FORMAT
};

static const struct option options[] = {
    {"exe", required_argument, NULL, 'e'},
    {"addresses", no_argument, NULL, 'a'},
    {"functions", no_argument, NULL, 'f'},
    {"inlines", no_argument, NULL, 'i'},
    {"demangle", optional_argument, NULL, 'C'},
    {"pretty-print", no_argument, NULL, 'p'},
    {"basenames", no_argument, NULL, 's'},
    {"section", required_argument, NULL, 'j'},
    {"return-addresses", no_argument, NULL, OPTION_RETURN_ADDRESSES},
    {"search", required_argument, NULL, OPTION_SEARCH},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIRECTORY},
    {"sysroot", required_argument, NULL, OPTION_SYSROOT},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"output", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},
    /* addr2line's, with nothing to do here. */
    {"target", required_argument, NULL, 'b'},
    {"recurse-limit", no_argument, NULL, 'R'},
    {"recursion-limit", no_argument, NULL, 'R'},
    {"no-recurse-limit", no_argument, NULL, 'r'},
    {"no-recursion-limit", no_argument, NULL, 'r'},
    {0},
};

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct sym_request *request = context;
    // clang-format off
    switch (option) {
    case 'e':                     request->file.path = optarg; break;
    case 'a':                     request->style.addresses = true; break;
    case 'f':                     request->style.functions = true; break;
    case 'i':                     request->style.inlines = true; break;
    case 'C':                     request->style.demangle = !optarg || strcmp(optarg, "none") != 0; break;
    case 'p':                     request->style.pretty = true; break;
    case 's':                     request->style.basenames = true; break;
    case 'j':                     request->section = optarg; break;
    case OPTION_RETURN_ADDRESSES: request->lookup_flags = GRAPNEL_RETURN_ADDRESS; break;
    case OPTION_SEARCH:           return options_take_pattern("--search", &request->pattern, error);
    case OPTION_DEBUG_DIRECTORY:  request->file.debug_directory = optarg; break;
    case OPTION_SYSROOT:          request->file.sysroot = optarg; break;
    case OPTION_FORMAT:           request->format_name = optarg; break;
    case 'o':                     request->output_path = strcmp(optarg, "-") != 0 ? optarg : NULL; break;
    case 'h': case 'H':           request->help = help; break;
    case 'v': case 'V':           request->wants_version = true; break;
    default:                      break;
    }
    // clang-format on
    return GRAPNEL_OK;
}

enum grapnel_status sym_parse(int count, char **arguments, struct sym_request *request, struct grapnel_error *error)
{
    static const struct syntax syntax = {"sym", options, apply_option, .mixes_operands = true, .more_letters = "HV"};
    *request = (struct sym_request){.file.size = sizeof request->file};
    expandargv(&count, &arguments); /* @FILE */
    TRY(options_read(&syntax, count, arguments, request, error));
    request->addresses = arguments + optind;
    if (request->pattern && request->addresses[0])
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--search takes one pattern and no address, but got '",
                    request->addresses[0], "' too\n", "quote the pattern, so that the shell leaves it alone");

    CLEANUP(function_pattern_free) struct function_pattern checked;
    TRY(function_pattern_compile(&checked, request->pattern ?: "*", error));

    /* Answers are written one at a time, so these have no writer of a whole report. */
    const struct format formats[] = {{sym_text.name, NULL}, {sym_json.name, NULL}, {0}};
    const struct format *format = NULL;
    TRY(format_choose(formats, request->format_name, request->output_path, &format, error));
    request->format = format == formats ? &sym_text : &sym_json;
    return GRAPNEL_OK;
}
