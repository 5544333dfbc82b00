/* A unit's functions, and the calls inlined in each. Each level is indexed when an address first falls in it. */
#pragma once

#include "outside/symbols/dwarf/unit.h"
#include "outside/symbols/range_index.h"

/* A function, or a call inlined in one. */
struct scope {
    uint64_t offset;          /* of an entry that leads to its name */
    const char *name;         /* through scope_name */
    uint32_t caller_distance; /* how many scopes before it its caller is; 0 for the function */
    uint32_t call_file, call_line;
    bool is_named;
};

struct function {
    VECTOR(struct scope) scopes; /* once read: the function, and then each call before those inside it */
    struct range_index ranges;
    uint64_t offset;
};

/* Starts zeroed, but for `unit`. */
struct function_table {
    struct dwarf_unit *unit;
    enum {
        FUNCTIONS_UNREAD,
        FUNCTIONS_OUTER,
        FUNCTIONS_ALL
    } extent;
    struct range_index ranges;
    VECTOR(struct function) functions;
};

/* NULL if none holds `address`. Valid until the next call. `*start` is that of the part which holds the address. */
struct function *function_table_find(struct function_table *table, uint64_t address, uint64_t *start);
/* The innermost scope of `function` at `address`. NULL when out of memory. */
struct scope *function_scope_at(struct function_table *table, struct function *function, uint64_t address);
/* NULL if it has none. */
const char *scope_name(struct function_table *table, struct scope *scope);
void function_table_free(struct function_table *table);

static inline struct scope *scope_caller(struct scope *scope)
{
    return scope->caller_distance ? scope - scope->caller_distance : NULL;
}
