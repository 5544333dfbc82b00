#include "cli/sym_options.h"

#include "core/base/error.h"

#include <getopt.h>
#include <string.h>

/* libiberty's header declares basename unless told that libc does. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

#define SEE_HELP "see `grapnel sym --help`"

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
                           "  -o, --output FILE       write to FILE; .json picks that format\n"
                           "  -h, --help              show this help\n"
                           "  -v, --version           show the version\n"
                           "\n"
                           "Exit status: 0, also if an address has no name. 1 if FILE cannot be read, a line\n"
                           "is not an address or a search finds nothing. 2 for bad usage.\n";

enum {
    OPTION_RETURN_ADDRESSES = 256,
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

static const struct sym_format *format_named(const char *name)
{
    return !strcasecmp(name, sym_text.name) ? &sym_text : !strcasecmp(name, sym_json.name) ? &sym_json : NULL;
}

/* False if there is no such option. */
static bool apply_option(int option, struct sym_request *request, const char **format)
{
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
    case OPTION_SEARCH:           request->pattern = optarg; break;
    case OPTION_DEBUG_DIRECTORY:  request->file.debug_directory = optarg; break;
    case OPTION_SYSROOT:          request->file.sysroot = optarg; break;
    case OPTION_FORMAT:           *format = optarg; break;
    case 'o':                     request->output_path = strcmp(optarg, "-") != 0 ? optarg : NULL; break;
    case 'h': case 'H':           request->help = help; break;
    case 'v': case 'V':           request->wants_version = true; break;
    case 'b': case 'r': case 'R': break;
    default:                      return false;
    }
    // clang-format on
    return true;
}

static enum grapnel_status reject(int option, const char *last_word, struct grapnel_error *error)
{
    const char letter[] = {'-', (char)optopt, '\0'};
    const char *word = optopt && strncmp(last_word, "--", 2) != 0 ? letter : last_word;
    return option == ':' ? FAIL(error, GRAPNEL_INVALID_ARGUMENT, word, " needs a value\n", SEE_HELP)
                         : FAIL(error, GRAPNEL_INVALID_ARGUMENT, "unknown option ", word, "\n", SEE_HELP);
}

enum grapnel_status sym_parse(int count, char **arguments, struct sym_request *request, struct grapnel_error *error)
{
    *request = (struct sym_request){.file.size = sizeof request->file};
    const char *format = NULL;
    expandargv(&count, &arguments); /* @FILE */
    for (int option; (option = getopt_long(count, arguments, ":e:afiCpsj:o:hHvVb:rR", options, NULL)) != -1;)
        if (!apply_option(option, request, &format))
            return reject(option, arguments[optind - 1], error);
    request->addresses = arguments + optind;
    if (request->pattern && request->addresses[0])
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--search takes one pattern and no address, but got '",
                    request->addresses[0], "' too\n", "quote the pattern, so that the shell leaves it alone");

    const char *extension = request->output_path ? strrchr(request->output_path, '.') : NULL;
    request->format = format ? format_named(format) : extension ? format_named(extension + 1) : NULL;
    if (format && !request->format)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "there is no format '", format, "'\n", "choose text or json");
    request->format = request->format ? request->format : &sym_text;
    return GRAPNEL_OK;
}
