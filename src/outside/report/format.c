#include "outside/report/format.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"

#include <string.h>

enum grapnel_status format_find(const struct format *formats, const char *name, const struct format **found,
                                struct grapnel_error *error)
{
    char choices[128];
    struct text text = TEXT_IN(choices);
    for (const struct format *format = formats; format->name; format++) {
        if (strcasecmp(name, format->name) == 0) {
            *found = format;
            return GRAPNEL_OK;
        }
        text_add(&text, format == formats ? "choose " : format[1].name ? ", " : " or ");
        text_add(&text, format->name);
    }
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "there is no format '", name, "'\n", choices);
}

/* Text in a file of such a name would be of no use to whatever opens it. */
static bool promises_format(const char *extension)
{
    static const char *const extensions[] = {"json", "html", "pprof", "folded", "perfetto", "svg"};
    for (size_t i = 0; i < LENGTH_OF(extensions); i++)
        if (!strcasecmp(extension, extensions[i]))
            return true;
    return false;
}

enum grapnel_status format_choose(const struct format *formats, const char *name, const char *path,
                                  const struct format **found, struct grapnel_error *error)
{
    *found = formats;
    if (name)
        return format_find(formats, name, found, error);
    const char *dot = path ? strrchr(path, '.') : NULL;
    enum grapnel_status status = dot ? format_find(formats, dot + 1, found, error) : GRAPNEL_OK;
    if (status == GRAPNEL_OK || !promises_format(dot + 1))
        return GRAPNEL_OK;
    return formats[1].name ? status
                           : FAIL(error, status, path, " would hold a ", formats->name, ", not ", dot + 1, "\n",
                                  "give -o another name; `grapnel report` converts the file");
}
