/* A unit's line table: runs its line program once, and keeps only the rows where the answer changes. */
#pragma once

#include "outside/symbols/dwarf/line_header.h"
#include "outside/symbols/range_index.h"

struct line_row {
    uint32_t address; /* its lower half */
    uint32_t file, line, discriminator;
};

/* Starts zeroed. */
struct line_table {
    struct line_header header;
    VECTOR(struct line_row) rows; /* of each sequence in order of address, and then one for its end */
    struct range_index ranges;    /* one for every few rows, whose item is the first of them */
};

void line_table_read(struct line_table *table, const struct die *root);
/* NULL if no row covers `address`. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
void line_table_free(struct line_table *table);
