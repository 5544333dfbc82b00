#include "outside/support/near_names.h"

#include "core/base/text.h"
#include "outside/support/near_text.h"

#include <string.h>

bool near_names_would_keep(const struct near_names *names, size_t distance)
{
    return distance < (names->count < MOST_NEAR_NAMES ? SIZE_MAX : names->nearest[MOST_NEAR_NAMES - 1].distance);
}

void near_names_keep(struct near_names *names, struct near_name offered)
{
    for (size_t i = 0; i < names->count; i++)
        if (!strcmp(names->nearest[i].name, offered.name))
            return;
    for (size_t i = 0; i < names->count; i++) {
        if (offered.distance < names->nearest[i].distance) {
            struct near_name displaced = names->nearest[i];
            names->nearest[i] = offered;
            offered = displaced;
        }
    }
    if (names->count < MOST_NEAR_NAMES)
        names->nearest[names->count++] = offered;
}

void near_names_offer(struct near_names *names, const char *name)
{
    size_t distance = near_text_distance(names->typed, name);
    if (near_names_would_keep(names, distance))
        near_names_keep(names, (struct near_name){name, distance});
}

const char *near_names_sentence(struct near_names *names)
{
    struct text text = TEXT_IN(names->sentence);
    for (size_t i = 0; i < names->count; i++) {
        text_add(&text, i == 0 ? "did you mean " : i + 1 < names->count ? ", " : " or ");
        text_add(&text, names->nearest[i].name);
    }
    text_add(&text, names->count ? "? " : "");
    return names->sentence;
}
