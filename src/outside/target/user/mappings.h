/* A process's mappings, from the text of /proc/PID/maps or from a core's NT_FILE. */
#pragma once

#include "core/base/cursor.h"
#include "outside/support/vector.h"

struct mapping {
    uint64_t start, end;
    uint64_t offset;  /* in the file */
    const char *path; /* empty for none; in what it was parsed from */
    bool is_executable;
};

struct mapping_list {
    VECTOR(struct mapping) mappings; /* by address */
};

/* Each adds to a list that starts zeroed, and gives false when out of memory. The first cuts `text` into lines. */
bool mappings_from_text(struct mapping_list *list, char *text);
bool mappings_from_note(struct mapping_list *list, struct cursor note);
void mappings_free(struct mapping_list *list);

/* NULL if there is none. */
const struct mapping *mapping_at(const struct mapping_list *list, uint64_t address);
