#include "outside/symbols/dwarf/file.h"

#include "core/base/macros.h"
#include "outside/support/files.h"
#include "outside/symbols/dwarf/abbreviations.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    WORK_PER_BYTE = 16,
    WORK_PER_SECTION = 1 << 16
};

static const char *const section_names[SECTION_COUNT] = {
    [SECTION_INFO] = ".debug_info",
    [SECTION_ABBREV] = ".debug_abbrev",
    [SECTION_ARANGES] = ".debug_aranges",
    [SECTION_LINE] = ".debug_line",
    [SECTION_STR] = ".debug_str",
    [SECTION_LINE_STR] = ".debug_line_str",
    [SECTION_STR_OFFSETS] = ".debug_str_offsets",
    [SECTION_ADDR] = ".debug_addr",
    [SECTION_RANGES] = ".debug_ranges",
    [SECTION_RNGLISTS] = ".debug_rnglists",
    [SECTION_CU_INDEX] = ".debug_cu_index",
    [SECTION_SUP] = ".debug_sup",
};

struct dwarf_file *dwarf_module_add_file(struct dwarf_module *module, struct elf_file elf, bool owns_elf)
{
    struct dwarf_file *file = arena_allocate(&module->arena, sizeof *file);
    if (!allocated(module->warnings, file && VECTOR_ADD(&module->files, file))) {
        if (owns_elf)
            elf_file_close(&elf);
        return NULL;
    }
    if (owns_elf)
        elf_file_close_descriptor(&elf);
    *file = (struct dwarf_file){.module = module,
                                .elf = elf,
                                .owns_elf = owns_elf,
                                .is_big_endian = elf_file_header(&elf).e_ident[EI_DATA] == ELFDATA2MSB};
    return file;
}

static void free_file(struct dwarf_file *file)
{
    for (size_t i = 0; i < SECTION_COUNT; i++)
        free(file->sections[i].buffer);
    table_free(&file->units, NULL);
    table_free(&file->abbreviation_tables, abbreviations_free);
    free(file->unit_starts.items);
    if (file->owns_elf)
        elf_file_close(&file->elf);
}

void dwarf_module_free(struct dwarf_module *module)
{
    VECTOR_FOR_EACH (file, &module->files)
        free_file(*file);
    free(module->files.items);
    kept_code_free(&module->code);
    arena_free(&module->arena);
}

void dwarf_module_add_range(struct dwarf_module *module, struct range_index *index, uint64_t start, uint64_t end,
                            uint32_t rank, size_t item)
{
    enum code_fate fate = fate_of_code(&module->code, start, end);
    if (fate != CODE_DISCARDED)
        allocated(module->warnings, range_index_add(index, start, end, fate == CODE_KEPT ? rank + 1 : rank, item));
}

static NOINLINE void read_section(struct dwarf_file *file, enum dwarf_section section)
{
    char name[32];
    snprintf(name, sizeof name, "%s%s", section_names[section],
             file->is_split && section != SECTION_CU_INDEX ? ".dwo" : "");
    struct section read = section_read_named(&file->elf, name, file->module->warnings);
    file->sections[section] = section == SECTION_STR || section == SECTION_LINE_STR ? section_of_strings(read) : read;
    file->sections_read |= 1U << section;
    file->module->allowance += WORK_PER_SECTION + WORK_PER_BYTE * read.size;
}

const struct section *dwarf_file_section(struct dwarf_file *file, enum dwarf_section section)
{
    if (!(file->sections_read & 1U << section))
        read_section(file, section);
    return &file->sections[section];
}

/* DWARF 5's link to a supplement: a version, whether this is the supplement, its name, and a checksum. */
static const char *read_standard_link(struct dwarf_file *file, struct build_id *checksum)
{
    struct cursor link = dwarf_file_cursor(file, SECTION_SUP, sizeof(uint16_t) + sizeof(uint8_t));
    const char *name = cursor_string(&link);
    struct cursor bytes = cursor_split(&link, cursor_uleb(&link));
    *checksum = build_id_from(bytes.data, bytes.left);
    return name;
}

static struct dwarf_file *open_supplement(struct dwarf_file *file)
{
    struct dwarf_module *module = file->module;
    struct section gnu_section = section_read_named(&file->elf, ".gnu_debugaltlink", module->warnings);
    struct cursor gnu_link = section_cursor(&gnu_section, 0);
    struct build_id checksum = {""};
    const char *name = gnu_section.data ? cursor_string(&gnu_link) : read_standard_link(file, &checksum);
    struct build_id build_id = build_id_from(gnu_link.data, gnu_link.left);

    struct elf_file elf;
    struct dwarf_file *supplement = NULL;
    if (debug_search_supplement(&module->search, &file->elf, name, &build_id, &elf))
        supplement = dwarf_module_add_file(module, elf, true);
    struct build_id found = checksum;
    if (supplement) {
        supplement->has_sought_supplement = true; /* it has none of its own */
        if (!gnu_section.data)
            read_standard_link(supplement, &found);
    }
    if (!supplement || strcmp(found.hex, checksum.hex) != 0) {
        warnings_add(module->warnings, "%s: some names are in %s, which is missing or of another build\n%s",
                     file->elf.path, name, "install the debug package that has it");
        supplement = NULL;
    }
    free(gnu_section.buffer);
    return supplement;
}

struct dwarf_file *dwarf_file_supplement(struct dwarf_file *file)
{
    if (!file->has_sought_supplement)
        file->supplement = open_supplement(file);
    file->has_sought_supplement = true;
    return file->supplement;
}

void dwarf_file_warn(struct dwarf_file *file, enum dwarf_section section, uint64_t offset)
{
    warnings_add(file->module->warnings, "%s: %s is damaged at or after offset 0x%" PRIx64 "\nrebuild or reinstall it",
                 file->elf.path, section_names[section], offset);
}

bool dwarf_file_spend(struct dwarf_file *file, uint64_t work)
{
    struct dwarf_module *module = file->module;
    bool can_pay = work <= module->allowance;
    if (can_pay)
        module->allowance -= work;
    else
        warnings_add(module->warnings, "%s: its DWARF takes far more work than its size allows\n%s", file->elf.path,
                     "it is probably damaged: rebuild or reinstall it");
    return can_pay;
}

struct cursor dwarf_file_take_table(const struct dwarf_file *file, struct cursor *section, struct dwarf_format *format)
{
    format->is_big_endian = file->is_big_endian;
    format->offset_size = sizeof(uint32_t);
    uint64_t length = read_number(*format, section, format->offset_size);
    if (length == DWARF3_LENGTH_64_BIT) {
        format->offset_size = sizeof(uint64_t);
        length = read_number(*format, section, format->offset_size);
    }
    struct cursor table = cursor_split(section, length);
    uint64_t version = read_number(*format, &table, sizeof(uint16_t));
    format->version = (uint8_t)version;
    if (version < 2 || version > 5)
        cursor_fail(&table);
    return table;
}
