#include "cli/quantities.h"

#include "core/base/error.h"
#include "outside/support/typed_text.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct unit {
    const char *name;
    double size;
};

/* A decimal number and one of the units, with blanks anywhere between. */
static bool read_amount(const char *text, const struct unit *units, uint64_t *amount)
{
    text += strspn(text, BLANKS);
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || (size_t)(end - text) != strspn(text, "0123456789."))
        return false;
    end += strspn(end, BLANKS);
    size_t length = strcspn(end, BLANKS);
    while (units->name && (strlen(units->name) != length || strncasecmp(end, units->name, length) != 0))
        units++;
    if ((!units->name && (number != 0 || length)) || end[length + strspn(end + length, BLANKS)] ||
        number * units->size >= 0x1p62)
        return false;
    *amount = (uint64_t)(number * units->size + 0.5);
    return true;
}

enum grapnel_status parse_count(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *count,
                                struct grapnel_error *error)
{
    char *end = NULL;
    errno = 0;
    *count = strtoull(text, &end, 10);
    if (end != text && !end[strspn(end, BLANKS)] && !errno && !strchr(text, '-') && *count >= least && *count <= most)
        return GRAPNEL_OK;
    char range[64];
    snprintf(range, sizeof range, most == UINT64_MAX ? "%" PRIu64 " or more" : "from %" PRIu64 " to %" PRIu64, least,
             most);
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, option, " got '", text, "', which is not a count\n",
                "give a whole number, ", range);
}

enum grapnel_status parse_size(const char *option, const char *text, uint64_t *bytes, struct grapnel_error *error)
{
    static const struct unit units[] = {{"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},
                                        {"KiB", 0x1p10}, {"M", 0x1p20},  {"MB", 0x1p20},  {"MiB", 0x1p20},
                                        {"G", 0x1p30},   {"GB", 0x1p30}, {"GiB", 0x1p30}, {0}};
    if (read_amount(text, units, bytes) && *bytes)
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, option, " got '", text, "', which is not a size\n",
                "give bytes, or a number with K, M or G, as in 64M");
}

enum grapnel_status parse_duration(const char *option, const char *text, uint64_t *ns, struct grapnel_error *error)
{
    static const struct unit units[] = {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"μs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {0}};
    if (read_amount(text, units, ns))
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, option, " got '", text, "', which is not a duration\n",
                "give a number with ns, us, ms or s, as in 10us");
}

enum grapnel_status parse_seconds(const char *option, const char *text, uint64_t *ms, struct grapnel_error *error)
{
    static const struct unit units[] = {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"min", 6e4}, {"h", 36e5}, {0}};
    if (read_amount(text, units, ms) && *ms)
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, option, " got '", text, "', which is not a length of time\n",
                "give seconds, as in 10 or 0.5, or a number with ms, min or h");
}

enum grapnel_status parse_pid(const char *text, int *pid, struct grapnel_error *error)
{
    uint64_t number = 0;
    if (parse_count("-p", text, 1, INT_MAX, &number, NULL) != GRAPNEL_OK)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", text, "' is not a process id\n",
                    "give one number, as `pgrep -n NAME` prints");
    *pid = (int)number;
    return GRAPNEL_OK;
}
