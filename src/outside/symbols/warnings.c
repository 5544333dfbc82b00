#include "outside/symbols/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_WARNINGS = 16
};

static bool is_new(const struct warnings *warnings, const char *message)
{
    VECTOR_FOR_EACH (earlier, &warnings->messages)
        if (strcmp(*earlier, message) == 0)
            return false;
    return true;
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    if (!warnings || warnings->messages.count > MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *message = NULL;
    int length = warnings->messages.count < MAX_WARNINGS ? vasprintf(&message, format, arguments)
                                                         : asprintf(&message, "further problems are not listed");
    va_end(arguments);
    if (!allocated(warnings, length >= 0))
        return;
    if (!is_new(warnings, message) || !allocated(warnings, VECTOR_ADD(&warnings->messages, message)))
        free(message);
}

void warnings_free(struct warnings *warnings)
{
    VECTOR_FOR_EACH (message, &warnings->messages)
        free(*message);
    free(warnings->messages.items);
}
