/* What a loaded image exports and imports, from its dynamic section and without dlsym. Signal-safe. */
#pragma once

#include "core/arch/cpu.h"
#include "core/image/image.h"

/* Each table runs to the end of its segment, unless the image gives its size. Missing ones are empty. */
struct dynamic {
    struct cursor symbols, strings, symbol_versions, version_definitions, version_needs;
    struct cursor section, relative_relocations, packed_relocations;
    struct cursor relocations[2]; /* of data and of calls */
    struct cursor bloom, buckets, chains;
    uint32_t first_hashed, bloom_shift;
    uint32_t unhashed_count; /* of symbols, for an image with no GNU hash table */
};

bool dynamic_open(const struct image *image, struct dynamic *dynamic);

struct dynamic_symbol {
    Elf64_Sym entry; /* its value lacks the image's bias */
    uint32_t index;
    uint64_t address; /* of the entry itself */
};

/* Takes `section`, a copy of the image's, up to its next entry with that tag. */
bool dynamic_next_entry(struct cursor *section, uint64_t tag, uint64_t *value);
/* "" if the offset is out of range. */
const char *dynamic_string(const struct dynamic *dynamic, uint64_t offset);

uint32_t dynamic_symbol_count(const struct dynamic *dynamic);
bool dynamic_symbol_at(const struct dynamic *dynamic, uint32_t index, struct dynamic_symbol *symbol);

uint32_t dynamic_hash(const char *name);

/* Quick, and false for nearly every name that the image does not define. */
static inline bool dynamic_may_export(const struct dynamic *dynamic, uint32_t hash)
{
    if (dynamic->bloom.left < sizeof(uint64_t))
        return true;
    uint64_t word;
    memcpy(&word, dynamic->bloom.data + (hash / 8 & (dynamic->bloom.left - 1) & ~(size_t)7), sizeof word);
    return word >> hash % 64 & word >> (hash >> dynamic->bloom_shift) % 64 & 1;
}

/* The next definition of `name`, in any version. Start with `symbol->index` 0. */
bool dynamic_next_export(const struct dynamic *dynamic, const char *name, uint32_t hash, struct dynamic_symbol *symbol);
/* `version` NULL means the default one. */
bool dynamic_find_export(const struct dynamic *dynamic, const char *name, uint32_t hash, const char *version,
                         struct dynamic_symbol *symbol);
/* The version that a symbol is defined or needed in, or NULL. */
const char *dynamic_version(const struct dynamic *dynamic, uint32_t index);

/* A word that the loader fills with a symbol's address. */
struct dynamic_import {
    uint64_t offset;              /* of the word, less the image's bias */
    bool is_call;                 /* and so it may not be bound yet */
    struct dynamic_symbol symbol; /* only its index, until the name is asked for */
};

/* Takes the next one off `dynamic`. */
bool dynamic_next_import(struct dynamic *dynamic, const struct cpu *cpu, struct dynamic_import *import);
const char *dynamic_import_name(const struct dynamic *dynamic, struct dynamic_import *import);
