/* What one module's file has to do with the library's overrides. It is all copied out while the module is loaded, as
 * the file may not last. */
#pragma once

#include "outside/analysis/preload/library.h"
#include "outside/analysis/preload/local_references.h"

/* Another exported name or version that a caller may get instead of the overridden one. */
struct variant {
    struct variant *next;
    const char *name;
    const char *version; /* only if the name is the override's own */
    bool leads_to_it;    /* it is the same code, or calls it */
};

struct definition {
    uint64_t offset;
    uint32_t symbol; /* the library's that can stand for it; 0 if none has its version */
    bool is_exported, is_ifunc, is_protected;
    bool is_static, is_global, is_ambiguous; /* if it is not exported; ambiguous if several have its name */
    struct variant *variants;
    uint64_t libc_family; /* of the names that are variants whatever their code; or 0 */

    bool is_called_directly;
    size_t reference_count; /* of those that matter; in a program, not all are counted */
    struct local_reference first_reference;
    const char *holder; /* of that, if it is in data that has a name */

    bool is_planned;
    const char *refusal; /* if some process could not patch it */
};

/* A place in the module where something happened while it ran. */
struct evidence {
    bool is_seen;
    uint64_t return_address;
    uint64_t libc_offset; /* in the function of libc's that was called there; or 0 */
};

struct use {
    struct override *override;
    bool is_imported;
    uint32_t symbol;                 /* the library's that serves that import, or 0 */
    bool is_rebound, is_miss_forced; /* its imports, and its look-ups, have been led to the library */
    const char *unserved_version;    /* one that it imports, and the library lacks */
    struct definition *definition;
    const char *clone; /* a copy that the compiler made for some of its callers */
    struct evidence lookup, miss, bypass, arrival;
};

enum binary_part {
    PART_DEFINITIONS = 1,
    PART_IMPORTS = 2, /* and look-alikes, and what it needs loaded */
    ALL_PARTS = PART_DEFINITIONS | PART_IMPORTS
};

struct binary {
    struct module *module;
    uint64_t stamp;  /* of the file when it was first seen; 0 if it is not held open */
    unsigned unread; /* a set of enum binary_part */
    bool is_read, is_libc, is_symbolic, has_definitions, has_dwarf;
    enum debug_origin debug_origin;
    const char *soname; /* may be NULL */
    VECTOR(const char *) needed;
    struct table imports; /* a set, by the hash of the name */
    VECTOR(struct use *) uses;
    struct table uses_by_override;
    struct arena arena;
};

/* Those of `parts` that are unread. Leaves `is_read` false if the file has gone or changed. False when out of memory.
 */
bool binary_read(struct binary *binary, struct library *library, unsigned parts);
void binary_free(void *binary);

/* NULL if it has none. */
struct use *binary_use(const struct binary *binary, const struct override *override);
/* NULL when out of memory. */
struct use *binary_add_use(struct binary *binary, struct override *override);
