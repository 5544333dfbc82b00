#include "outside/symbols/dwarf/lines.h"

#include "core/base/macros.h"

#include <dwarf.h>

enum {
    ROWS_PER_RANGE = 16
};

/* The registers of DWARF's line machine that matter here, and the sequence that it is writing. */
struct machine {
    struct line_table *table;
    struct warnings *warnings;
    struct cursor program;
    uint64_t address;
    struct line_row row;
    uint64_t sequence_start;
    size_t first_row;
};

static inline void start_sequence(struct machine *machine)
{
    machine->address = 0;
    machine->row = (struct line_row){.file = 1, .line = 1};
    machine->first_row = machine->table->rows.count;
}

static inline void add_row(struct machine *machine)
{
    struct line_table *table = machine->table;
    struct line_row *last = table->rows.count > machine->first_row ? &table->rows.items[table->rows.count - 1] : NULL;
    if (!last)
        machine->sequence_start = machine->address;
    struct line_row row = machine->row;
    row.address = (uint32_t)machine->address;
    machine->row.discriminator = 0;
    /* Of several rows for one address, the last describes its instruction. */
    if (last && last->address == row.address)
        *last = row;
    else if (!last || last->line != row.line || last->file != row.file || last->discriminator != row.discriminator)
        allocated(machine->warnings, VECTOR_ADD(&table->rows, row));
}

/* DWARF lets addresses only rise within a sequence. */
static bool rises(const struct line_row *rows, size_t count, uint64_t start, uint64_t end)
{
    bool is_sound = start < end && end - start <= UINT32_MAX;
    for (size_t i = 1; i < count; i++)
        is_sound &= rows[i - 1].address - (uint32_t)start <= rows[i].address - (uint32_t)start;
    return is_sound;
}

static void keep_sequence(struct line_table *table, size_t first_row, uint64_t start, uint64_t end)
{
    struct dwarf_file *file = table->header.unit->file;
    struct warnings *warnings = file->module->warnings;
    size_t last_row = table->rows.count;
    enum code_fate fate = fate_of_code(&file->module->code, start, end);
    bool has_code = last_row > first_row && fate != CODE_DISCARDED;
    if (!has_code || !allocated(warnings, VECTOR_ADD(&table->rows, (struct line_row){.address = (uint32_t)end}))) {
        table->rows.count = first_row;
        return;
    }
    const struct line_row *rows = table->rows.items;
    if (!rises(rows + first_row, last_row + 1 - first_row, start, end)) {
        dwarf_file_warn(file, SECTION_LINE, table->header.program.address);
        return;
    }
    /* Where a linker folded identical functions, the first sequence wins throughout. */
    uint32_t rank = (fate == CODE_KEPT ? UINT32_MAX : INT32_MAX) - (uint32_t)first_row;
    for (size_t row = first_row, next; row < last_row; row = next) {
        next = LESSER(row + ROWS_PER_RANGE, last_row);
        allocated(warnings, range_index_add(&table->ranges, start + (rows[row].address - (uint32_t)start),
                                            start + (rows[next].address - (uint32_t)start), rank, row));
    }
}

static inline void run_extended(struct machine *machine)
{
    struct cursor operation = cursor_split(&machine->program, cursor_uleb(&machine->program));
    uint8_t opcode = cursor_byte(&operation);
    if (opcode == DW_LNE_set_discriminator) {
        machine->row.discriminator = (uint32_t)cursor_uleb(&operation);
    } else if (opcode == DW_LNE_set_address && operation.left && operation.left <= sizeof machine->address) {
        machine->address = read_number(machine->table->header.format, &operation, operation.left);
    } else if (opcode == DW_LNE_end_sequence) {
        keep_sequence(machine->table, machine->first_row, machine->sequence_start, machine->address);
        start_sequence(machine);
    }
}

/* What a special opcode adds. Worked out once, since dividing for each would take most of the time. */
struct advance {
    uint32_t address;
    uint32_t line; /* wraps, to go back */
};

static void tabulate_advances(const struct line_header *header, struct advance advances[UINT8_MAX + 1])
{
    uint32_t least = (uint32_t)(int32_t)header->line_base;
    struct advance next = {0, least};
    for (unsigned opcode = header->opcode_base; opcode <= UINT8_MAX; opcode++) {
        advances[opcode] = next;
        if (++next.line == least + header->line_range)
            next = (struct advance){next.address + header->instruction_size, least};
    }
}

static inline void run_standard(struct machine *machine, uint8_t opcode, struct advance largest)
{
    const struct line_header *header = &machine->table->header;
    struct cursor *program = &machine->program;
    switch (opcode) {
    case 0:
        run_extended(machine);
        break;
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        machine->address += cursor_uleb(program) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        machine->row.line += (uint32_t)cursor_sleb(program);
        break;
    case DW_LNS_set_file:
        machine->row.file = (uint32_t)cursor_uleb(program);
        break;
    case DW_LNS_const_add_pc:
        machine->address += largest.address;
        break;
    case DW_LNS_fixed_advance_pc:
        machine->address += read_number(header->format, program, sizeof(uint16_t));
        break;
    default:
        for (uint8_t count = header->operand_counts[opcode - 1]; count; count--)
            cursor_uleb(program);
    }
}

/* False if the program is cut short. */
static bool run(struct line_table *table, struct warnings *warnings)
{
    struct advance advances[UINT8_MAX + 1] = {0};
    tabulate_advances(&table->header, advances);
    uint8_t opcode_base = table->header.opcode_base;
    struct machine machine = {.table = table, .warnings = warnings, .program = table->header.program};
    start_sequence(&machine);
    while (machine.program.left) {
        uint8_t opcode = cursor_byte(&machine.program);
        if (opcode < opcode_base) {
            run_standard(&machine, opcode, advances[UINT8_MAX]);
            continue;
        }
        machine.address += advances[opcode].address;
        machine.row.line += advances[opcode].line;
        add_row(&machine);
    }
    return !machine.program.failed && machine.first_row == table->rows.count;
}

void line_table_read(struct line_table *table, const struct die *root)
{
    struct dwarf_file *file = root->unit->file;
    if (!line_header_read(&table->header, root) || !dwarf_file_spend(file, table->header.program.left))
        return;
    if (!run(table, file->module->warnings))
        dwarf_file_warn(file, SECTION_LINE, table->header.program.address);
    allocated(file->module->warnings, range_index_finish(&table->ranges));
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    const struct span *span = range_index_find(&table->ranges, address);
    if (!span)
        return NULL;
    const struct line_row *row = &table->rows.items[span->item];
    /* The row after the range's last lies beyond `address`, and ends the scan. */
    for (uint32_t start = row->address; row[1].address - start <= (uint32_t)address - start;)
        row++;
    return row;
}

void line_table_free(struct line_table *table)
{
    line_header_free(&table->header);
    free(table->rows.items);
    range_index_free(&table->ranges);
}
