#include "core/image/dynamic.h"

#include "core/base/macros.h"

enum {
    VERSION_HIDDEN = 0x8000,
    PACKED_RELOCATIONS_SIZE = 35, /* DT_RELRSZ and DT_RELR, which glibc 2.35's header lacks */
    PACKED_RELOCATIONS = 36
};

struct entries {
    uint64_t plain[PACKED_RELOCATIONS + 1];
    uint64_t gnu_hash, symbol_versions, version_definitions, version_needs, relative_count;
};

static void read_entries(struct cursor section, struct entries *entries)
{
    const struct {
        uint64_t tag, *value;
    } extensions[] = {
        {DT_GNU_HASH, &entries->gnu_hash},          {DT_VERSYM, &entries->symbol_versions},
        {DT_VERDEF, &entries->version_definitions}, {DT_VERNEED, &entries->version_needs},
        {DT_RELACOUNT, &entries->relative_count},
    };
    for (uint64_t tag; (tag = cursor_unsigned(&section, 8)) != DT_NULL;) {
        uint64_t value = cursor_unsigned(&section, 8);
        if (tag < LENGTH_OF(entries->plain))
            entries->plain[tag] = value;
        for (size_t i = 0; tag >= LENGTH_OF(entries->plain) && i < LENGTH_OF(extensions); i++)
            if (extensions[i].tag == tag)
                *extensions[i].value = value;
    }
}

/* The loader relocates some dynamic entries in place, and none of the vDSO's. */
static struct cursor table_at(const struct image *image, uint64_t value)
{
    if (!value)
        return cursor_over(NULL, 0, 0);
    return image_bytes_from(image, image_segment_at(image, value) ? value : value + image->bias);
}

static struct cursor sized_table_at(const struct image *image, uint64_t value, uint64_t size)
{
    struct cursor rest = table_at(image, value);
    return cursor_split(&rest, size);
}

static inline __attribute__((always_inline)) bool read_at(struct cursor table, uint64_t offset, void *into, size_t size)
{
    cursor_take(&table, offset);
    const uint8_t *bytes = cursor_take(&table, size);
    if (bytes)
        memcpy(into, bytes, size);
    return bytes != NULL;
}

bool dynamic_open(const struct image *image, struct dynamic *dynamic)
{
    const Elf64_Phdr *segment = image_segment(image, PT_DYNAMIC);
    struct entries entries = {0};
    struct cursor section = segment ? image_bytes_from(image, image->bias + segment->p_vaddr) : cursor_over(NULL, 0, 0);
    read_entries(section, &entries);
    *dynamic = (struct dynamic){
        .section = section,
        .packed_relocations =
            sized_table_at(image, entries.plain[PACKED_RELOCATIONS], entries.plain[PACKED_RELOCATIONS_SIZE]),
        .symbols = table_at(image, entries.plain[DT_SYMTAB]),
        .strings = sized_table_at(image, entries.plain[DT_STRTAB], entries.plain[DT_STRSZ]),
        .symbol_versions = table_at(image, entries.symbol_versions),
        .version_definitions = table_at(image, entries.version_definitions),
        .version_needs = table_at(image, entries.version_needs),
        .relocations = {sized_table_at(image, entries.plain[DT_RELA], entries.plain[DT_RELASZ]),
                        sized_table_at(image, entries.plain[DT_JMPREL], entries.plain[DT_PLTRELSZ])},
    };
    /* Those that need no symbol come first, and are most of them. */
    dynamic->relative_relocations = cursor_split(&dynamic->relocations[0], entries.relative_count * sizeof(Elf64_Rela));

    struct cursor table = table_at(image, entries.gnu_hash);
    uint64_t bucket_count = cursor_unsigned(&table, 4);
    dynamic->first_hashed = (uint32_t)cursor_unsigned(&table, 4);
    uint64_t bloom_words = cursor_unsigned(&table, 4);
    dynamic->bloom_shift = (uint32_t)cursor_unsigned(&table, 4) % 32;
    dynamic->bloom = cursor_split(&table, bloom_words * 8);
    dynamic->buckets = cursor_split(&table, bucket_count * 4);
    dynamic->chains = table;
    /* Images with only the older table are rare, so it serves just to count the symbols. */
    if (!entries.gnu_hash)
        read_at(table_at(image, entries.plain[DT_HASH]), 4, &dynamic->unhashed_count, 4);
    /* With this, any offset into the strings is of a terminated one. */
    return dynamic->symbols.left && dynamic->strings.left && dynamic->strings.data[dynamic->strings.left - 1] == '\0';
}

uint32_t dynamic_hash(const char *name)
{
    uint32_t hash = 5381;
    /* Four steps at once, which do not wait for each other: C++ names are long. */
    for (const uint8_t *at; at = (const uint8_t *)name, at[0] && at[1] && at[2] && at[3]; name += 4)
        hash = hash * (33U * 33 * 33 * 33) + (at[0] * (33U * 33 * 33) + at[1] * (33U * 33) + at[2] * 33U + at[3]);
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    return hash;
}

const char *dynamic_string(const struct dynamic *dynamic, uint64_t offset)
{
    return offset < dynamic->strings.left ? (const char *)dynamic->strings.data + offset : "";
}

bool dynamic_symbol_at(const struct dynamic *dynamic, uint32_t index, struct dynamic_symbol *symbol)
{
    symbol->index = index;
    symbol->address = dynamic->symbols.address + index * sizeof symbol->entry;
    return read_at(dynamic->symbols, index * sizeof symbol->entry, &symbol->entry, sizeof symbol->entry);
}

static bool defines(const struct dynamic *dynamic, const struct dynamic_symbol *symbol, const char *name)
{
    return symbol->entry.st_shndx != SHN_UNDEF && strcmp(dynamic_string(dynamic, symbol->entry.st_name), name) == 0;
}

static bool read_link(const struct dynamic *dynamic, uint32_t index, uint32_t *link)
{
    return index >= dynamic->first_hashed &&
           read_at(dynamic->chains, (index - dynamic->first_hashed) * sizeof *link, link, sizeof *link);
}

bool dynamic_next_export(const struct dynamic *dynamic, const char *name, uint32_t hash, struct dynamic_symbol *symbol)
{
    while (symbol->index + 1 < dynamic->unhashed_count && dynamic_symbol_at(dynamic, symbol->index + 1, symbol))
        if (defines(dynamic, symbol, name))
            return true;

    /* A link's lowest bit ends its chain. */
    uint32_t index = symbol->index + 1;
    uint32_t link = 0;
    size_t bucket_count = dynamic->buckets.left / sizeof index;
    if (!bucket_count || (symbol->index && (!read_link(dynamic, symbol->index, &link) || (link & 1))))
        return false;
    if (!symbol->index)
        read_at(dynamic->buckets, hash % bucket_count * sizeof index, &index, sizeof index);
    for (; index && !(link & 1) && read_link(dynamic, index, &link); index++)
        if ((link | 1) == (hash | 1) && dynamic_symbol_at(dynamic, index, symbol) && defines(dynamic, symbol, name))
            return true;
    return false;
}

uint32_t dynamic_symbol_count(const struct dynamic *dynamic)
{
    if (!dynamic->buckets.left)
        return dynamic->unhashed_count;
    uint32_t last = 0;
    for (struct cursor buckets = dynamic->buckets; buckets.left;) {
        uint32_t first = (uint32_t)cursor_unsigned(&buckets, sizeof first);
        last = GREATER(last, first);
    }
    for (uint32_t link = 0; last && read_link(dynamic, last, &link) && !(link & 1);)
        last++;
    return last ? last + 1 : dynamic->first_hashed;
}

bool dynamic_next_entry(struct cursor *section, uint64_t tag, uint64_t *value)
{
    for (uint64_t found; (found = cursor_unsigned(section, 8)) != DT_NULL;) {
        *value = cursor_unsigned(section, 8);
        if (found == tag)
            return true;
    }
    return false;
}

static uint16_t version_number(const struct dynamic *dynamic, uint32_t index)
{
    uint16_t number = VER_NDX_GLOBAL;
    read_at(dynamic->symbol_versions, index * sizeof number, &number, sizeof number);
    return number;
}

static const char *needed_version(const struct dynamic *dynamic, unsigned number)
{
    Elf64_Verneed file = {.vn_next = 1};
    for (uint64_t at = 0; file.vn_next && read_at(dynamic->version_needs, at, &file, sizeof file); at += file.vn_next) {
        Elf64_Vernaux need = {.vna_next = 1};
        for (uint64_t aux = at + file.vn_aux; need.vna_next && read_at(dynamic->version_needs, aux, &need, sizeof need);
             aux += need.vna_next)
            if (need.vna_other == number)
                return dynamic_string(dynamic, need.vna_name);
    }
    return NULL;
}

const char *dynamic_version(const struct dynamic *dynamic, uint32_t index)
{
    unsigned number = version_number(dynamic, index) & (VERSION_HIDDEN - 1U);
    if (number <= VER_NDX_GLOBAL)
        return NULL;
    Elf64_Verdef definition = {.vd_next = 1};
    Elf64_Verdaux name;
    for (uint64_t at = 0;
         definition.vd_next && read_at(dynamic->version_definitions, at, &definition, sizeof definition);
         at += definition.vd_next)
        if (definition.vd_ndx == number &&
            read_at(dynamic->version_definitions, at + definition.vd_aux, &name, sizeof name))
            return dynamic_string(dynamic, name.vda_name);
    return needed_version(dynamic, number);
}

static bool is_of_version(const struct dynamic *dynamic, uint32_t index, const char *version)
{
    const char *own = version ? dynamic_version(dynamic, index) : NULL;
    return version ? own && strcmp(own, version) == 0 : !(version_number(dynamic, index) & VERSION_HIDDEN);
}

bool dynamic_find_export(const struct dynamic *dynamic, const char *name, uint32_t hash, const char *version,
                         struct dynamic_symbol *symbol)
{
    for (symbol->index = 0; dynamic_next_export(dynamic, name, hash, symbol);)
        if (is_of_version(dynamic, symbol->index, version))
            return true;
    return false;
}

bool dynamic_next_import(struct dynamic *dynamic, const struct cpu *cpu, struct dynamic_import *import)
{
    for (struct cursor *table = dynamic->relocations; table < dynamic->relocations + 2; table++) {
        for (Elf64_Rela relocation; read_at(*table, 0, &relocation, sizeof relocation);) {
            cursor_take(table, sizeof relocation);
            uint64_t type = ELF64_R_TYPE(relocation.r_info);
            if ((type != cpu->call_relocation && type != cpu->address_relocation && type != cpu->data_relocation) ||
                relocation.r_addend)
                continue;
            import->symbol.index = (uint32_t)ELF64_R_SYM(relocation.r_info);
            import->offset = relocation.r_offset;
            import->is_call = type == cpu->call_relocation;
            return true;
        }
    }
    return false;
}

const char *dynamic_import_name(const struct dynamic *dynamic, struct dynamic_import *import)
{
    return dynamic_symbol_at(dynamic, import->symbol.index, &import->symbol)
               ? dynamic_string(dynamic, import->symbol.entry.st_name)
               : "";
}
