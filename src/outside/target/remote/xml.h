/* Scans the tags of a stub's XML. The protocol's documents are flat lists of tags, and no text between them matters
 * but one name; a real parser would be one more library to load. */
#pragma once

#include "outside/support/arena.h"

#include <stdbool.h>

struct xml_tag {
    const char *start, *end; /* from after '<', to '>' */
};

/* Takes the next tag off `*text`, and passes over comments. False at the end. */
bool xml_next_tag(const char **text, struct xml_tag *tag);
bool xml_tag_is(struct xml_tag tag, const char *name);
/* With entities replaced. NULL if it has none, or when out of memory. */
char *xml_attribute(struct xml_tag tag, const char *name, struct arena *arena);
