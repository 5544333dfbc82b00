#include "core/base/error.h"

#include "core/base/text.h"

#include <string.h>

static const char ellipsis[] = "...";

static void add_shortened(struct text *message, const char *part, size_t excess)
{
    size_t length = strlen(part);
    size_t cut = excess + strlen(ellipsis);
    if (excess == 0 || cut >= length) {
        text_add(message, part);
        return;
    }
    size_t head = (length - cut) / 2;
    text_add_bytes(message, part, head);
    text_add(message, ellipsis);
    text_add(message, part + head + cut);
}

void error_fill(struct grapnel_error *error, enum grapnel_status status, const char *const *parts)
{
    if (!error)
        return;
    size_t total = 0;
    size_t longest = 0;
    for (size_t i = 0; parts[i]; i++) {
        total += strlen(parts[i]);
        if (strlen(parts[i]) > strlen(parts[longest]))
            longest = i;
    }
    size_t room = sizeof error->message - 1;
    size_t excess = total > room ? total - room : 0;

    struct text message = TEXT_IN(error->message);
    for (size_t i = 0; parts[i]; i++)
        add_shortened(&message, parts[i], i == longest ? excess : 0);
    error->status = status;
}
