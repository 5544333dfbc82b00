#include "compiler/rules/near_names.h"

#include "core/base/text.h"
#include "outside/support/near_text.h"

void near_names_offer(struct near_names *names, const char *name)
{
    struct near_name offered = {name, near_text_distance(names->typed, name)};
    if (offered.distance == SIZE_MAX)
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
