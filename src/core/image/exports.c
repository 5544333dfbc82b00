#include "core/image/exports.h"

#include "core/base/macros.h"

enum {
    VERSION_HIDDEN = 0x8000
};

struct search {
    const struct image *image;
    const char *name;
    const char *version;
    uint64_t symbols, strings, gnu_hash, sysv_hash, symbol_versions, version_definitions;
};

/* The loader relocates some dynamic entries in place, and none of the vDSO's. */
static uint64_t table_address(const struct image *image, uint64_t value)
{
    return image_segment_at(image, value) ? value : value + image->bias;
}

static bool find_tables(struct search *search)
{
    const struct image *image = search->image;
    const Elf64_Phdr *dynamic = image_segment(image, PT_DYNAMIC);
    if (!dynamic)
        return false;
    const struct {
        uint64_t tag, *address;
    } tables[] = {
        {DT_SYMTAB, &search->symbols}, {DT_STRTAB, &search->strings},         {DT_GNU_HASH, &search->gnu_hash},
        {DT_HASH, &search->sysv_hash}, {DT_VERSYM, &search->symbol_versions}, {DT_VERDEF, &search->version_definitions},
    };
    struct cursor entries = image_bytes_from(image, image->bias + dynamic->p_vaddr);
    for (uint64_t tag; (tag = cursor_unsigned(&entries, 8)) != DT_NULL;) {
        uint64_t value = cursor_unsigned(&entries, 8);
        for (size_t i = 0; i < LENGTH_OF(tables); i++)
            if (tables[i].tag == tag)
                *tables[i].address = table_address(image, value);
    }
    return search->symbols && search->strings;
}

static bool read_table(const struct search *search, uint64_t address, void *into, size_t size)
{
    struct cursor rest = image_bytes_from(search->image, address);
    const uint8_t *bytes = cursor_take(&rest, size);
    if (bytes)
        memcpy(into, bytes, size);
    return bytes != NULL;
}

static bool string_is(const struct search *search, uint32_t offset, const char *wanted)
{
    struct cursor rest = image_bytes_from(search->image, search->strings + offset);
    return strcmp(cursor_string(&rest), wanted) == 0;
}

static bool version_matches(const struct search *search, uint64_t index)
{
    uint16_t version = VER_NDX_GLOBAL;
    if (search->symbol_versions)
        read_table(search, search->symbol_versions + index * sizeof version, &version, sizeof version);
    if (!search->version)
        return !(version & VERSION_HIDDEN);

    Elf64_Verdef definition;
    Elf64_Verdaux name;
    for (uint64_t at = search->version_definitions; at && read_table(search, at, &definition, sizeof definition);
         at = definition.vd_next ? at + definition.vd_next : 0)
        if (definition.vd_ndx == (version & ~VERSION_HIDDEN))
            return read_table(search, at + definition.vd_aux, &name, sizeof name) &&
                   string_is(search, name.vda_name, search->version);
    return false;
}

static bool symbol_matches(const struct search *search, uint64_t index, Elf64_Sym *symbol)
{
    return read_table(search, search->symbols + index * sizeof *symbol, symbol, sizeof *symbol) &&
           symbol->st_shndx != SHN_UNDEF && string_is(search, symbol->st_name, search->name) &&
           version_matches(search, index);
}

static uint64_t word_at(struct cursor words, uint64_t index)
{
    cursor_take(&words, index * 4);
    return cursor_unsigned(&words, 4);
}

static bool find_by_gnu_hash(const struct search *search, Elf64_Sym *symbol)
{
    uint32_t hash = 5381;
    for (const char *at = search->name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;

    struct cursor table = image_bytes_from(search->image, search->gnu_hash);
    uint64_t bucket_count = cursor_unsigned(&table, 4);
    uint64_t first_hashed = cursor_unsigned(&table, 4);
    uint64_t bloom_words = cursor_unsigned(&table, 4);
    cursor_take(&table, 4 + bloom_words * 8);
    struct cursor buckets = cursor_split(&table, bucket_count * 4);
    uint64_t index = bucket_count ? word_at(buckets, hash % bucket_count) : 0;
    if (index == 0 || index < first_hashed)
        return false;

    cursor_take(&table, (index - first_hashed) * 4);
    for (bool last = false; !last && table.left; index++) {
        uint64_t link = cursor_unsigned(&table, 4);
        if ((link | 1) == (hash | 1) && symbol_matches(search, index, symbol))
            return true;
        last = link & 1;
    }
    return false;
}

/* Images with only this table are rare, so it serves just to count the symbols. */
static bool find_by_scan(const struct search *search, Elf64_Sym *symbol)
{
    uint64_t count = word_at(image_bytes_from(search->image, search->sysv_hash), 1);
    uint64_t room = image_bytes_from(search->image, search->symbols).left / sizeof *symbol;
    for (uint64_t index = 1; index < count && index < room; index++)
        if (symbol_matches(search, index, symbol))
            return true;
    return false;
}

bool image_find_export(const struct image *image, const char *name, const char *version, Elf64_Sym *symbol)
{
    struct search search = {.image = image, .name = name, .version = version};
    if (!find_tables(&search))
        return false;
    return search.gnu_hash ? find_by_gnu_hash(&search, symbol) : search.sysv_hash && find_by_scan(&search, symbol);
}
