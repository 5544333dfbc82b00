#include "made_kernel.h"

#include "core/base/macros.h"

#include <bpf/btf.h>

enum {
    FUNCTION_AT = 0x10000,
    ENTRY_AT = 0x10100,
    END_AT = 0x20000,
    MODULE_CODE_AT = 0x100000,
    WORD = sizeof(uint64_t),
};

/* Every member is one word, in the order that `describe` gives. */
struct task {
    uint64_t tasks, thread_node, signal, pid;
    char comm[WORD];
    uint64_t state, stack, sp;
};

static struct memory_image {
    struct task first_task, task;
    uint64_t thread_head, modules, cpu_area, current, idle;
    struct {
        uint64_t list;
        char name[WORD];
        uint64_t kallsyms, base, size, init_base, init_size, orc_count, orc_addresses, orc_entries;
    } module;
    struct {
        uint64_t entries, count, names, types;
    } module_table;
    Elf64_Sym module_symbol;
    char module_names[WORD];
    uint64_t stack[8];
    int32_t orc_addresses[2];
    struct {
        int16_t sp_offset, bp_offset;
        uint8_t bases, flags;
    } orc_entries[2];
    _Alignas(WORD) uint8_t kallsyms[MADE_KALLSYMS_SIZE];
    uint8_t btf[1400];
    /* It is its own next level, down to one large page. */
    _Alignas(KERNEL_PAGE) uint64_t page_table[KERNEL_PAGE / WORD];
} image;

#define OFFSET(member) offsetof(struct memory_image, member)
#define AT(member) (MADE_TEXT + OFFSET(member))

static const struct {
    const char *name; /* after its type */
    uint32_t offset;
} symbols[MADE_SYMBOL_COUNT] = {
    {"T_text", 0},
    {"Dinit_task", OFFSET(first_task)},
    {"dmodules", OFFSET(modules)},
    {"D__per_cpu_offset", OFFSET(cpu_area)},
    {"Drunqueues", OFFSET(current)},
    {"R__start_orc_unwind_ip", OFFSET(orc_addresses)},
    {"R__stop_orc_unwind_ip", OFFSET(orc_entries)},
    {"R__start_orc_unwind", OFFSET(orc_entries)},
    {"R__start_notes", OFFSET(kallsyms)},
    {"R__stop_notes", OFFSET(btf)},
    {"R__start_BTF", OFFSET(btf)},
    {"R__stop_BTF", OFFSET(page_table)},
    {"Tschedule", FUNCTION_AT},
    {"tentry", ENTRY_AT},
    {"B_end", END_AT},
};

static size_t put(uint8_t *table, size_t at, uint64_t value, size_t size)
{
    memcpy(table + at, &value, size);
    return at + size;
}

static size_t put_offsets(uint8_t *table, size_t at)
{
    for (size_t i = 0; i < MADE_SYMBOL_COUNT; i++)
        at = put(table, at, ~symbols[i].offset, 4);
    return put(table, ROUND_UP(at, WORD), MADE_TEXT, WORD);
}

void made_kallsyms(uint8_t table[MADE_KALLSYMS_SIZE], bool is_recent)
{
    memset(table, 0, MADE_KALLSYMS_SIZE);
    size_t at = put(table, is_recent ? 0 : put_offsets(table, 0), MADE_SYMBOL_COUNT, WORD);
    for (size_t i = 0; i < MADE_SYMBOL_COUNT; i++) {
        at = put(table, at, strlen(symbols[i].name), 1);
        for (const char *letter = symbols[i].name; *letter; letter++)
            at = put(table, at, (uint8_t)*letter, 1);
    }
    at = put(table, ROUND_UP(at, WORD), 0, WORD); /* the one marker */
    for (unsigned token = 0; token < 256; token++)
        at = put(table, at, token ?: '_', 2);
    for (unsigned token = 0; token < 256; token++)
        at = put(table, at, 2 * token, 2);
    if (is_recent)
        put_offsets(table, at);
}

/* A structure of words, and then of the type `last` if that is not 0. */
static int describe(struct btf *btf, const char *name, const char *members, int last)
{
    int type = btf__add_struct(btf, name, 16 * WORD);
    char copy[128];
    char *rest = memcpy(copy, members, strlen(members) + 1);
    for (uint32_t bit = 0; rest; bit += 64) {
        const char *member = strsep(&rest, " ");
        btf__add_field(btf, member, !rest && last ? last : 1, bit, 0);
    }
    return type;
}

static void make_btf(void)
{
    static struct btf *btf;
    if (!btf) {
        btf = btf__new_empty();
        btf__add_int(btf, "long", WORD, 0);
        describe(btf, "task_struct", "tasks thread_node signal pid comm __state stack thread",
                 describe(btf, "thread_struct", "sp", 0));
        describe(btf, "signal_struct", "thread_head", 0);
        describe(btf, "inactive_task_frame", "bp ret_addr", 0);
        describe(btf, "rq", "curr idle", 0);
        describe(btf, "mod_kallsyms", "symtab num_symtab strtab typetab", 0);
        int layout = describe(btf, "module_layout", "base size", 0);
        int arch = describe(btf, "mod_arch_specific", "num_orcs orc_unwind_ip orc_unwind", 0);
        describe(btf, "module", "list name kallsyms core_layout", layout);
        btf__add_field(btf, "init_layout", layout, 5 * 64, 0);
        btf__add_field(btf, "arch", arch, 7 * 64, 0);
    }
    uint32_t size = 0;
    const void *bytes = btf__raw_data(btf, &size);
    if (size > sizeof image.btf)
        abort();
    memcpy(image.btf, bytes, size);
}

/* The task sleeps in schedule, which the module called, which entry called. */
static void make_image(bool is_recent)
{
    enum {
        FROM_SP = 5,
        PRESENT = 1,
        LARGE = 0x80
    };
    image = (struct memory_image){
        .first_task = {.tasks = AT(task), .comm = "swapper"},
        .task = {AT(first_task), AT(thread_head), AT(thread_head), 1, "init", 1, AT(stack), AT(stack)},
        .thread_head = AT(task.thread_node),
        .modules = AT(module),
        .current = AT(first_task),
        .idle = AT(first_task),
        .module = {AT(modules), "made", AT(module_table), MADE_TEXT + MODULE_CODE_AT, .size = KERNEL_PAGE},
        .module_table = {AT(module_symbol), 1, AT(module_names), AT(module_names)},
        .module_symbol = {.st_shndx = 1, .st_value = MADE_TEXT + MODULE_CODE_AT, .st_size = 64},
        .module_names = "tick",
        .stack = {AT(stack[3]), MADE_TEXT + FUNCTION_AT + 5, MADE_TEXT + MODULE_CODE_AT + 5, 0,
                  MADE_TEXT + ENTRY_AT + 5},
        .orc_addresses = {FUNCTION_AT - OFFSET(orc_addresses[0]), ENTRY_AT - OFFSET(orc_addresses[1])},
        .orc_entries = {{WORD, 0, FROM_SP, is_recent ? 2 : 0}, {0, 0, 0, is_recent ? 1 : 4}},
        .page_table = {[9] = PRESENT | LARGE, [510] = OFFSET(page_table) | PRESENT, OFFSET(page_table) | PRESENT},
    };
    made_kallsyms(image.kallsyms, is_recent);
    make_btf();
}

static bool read_physical(struct machine *machine, uint64_t physical, void *into, size_t size)
{
    (void)machine;
    struct buffer_memory memory = buffer_memory_over(&image, sizeof image, 0);
    return memory_read(&memory.memory, physical, into, size);
}

static void close_machine(struct machine *machine)
{
    (void)machine;
}

struct machine *made_machine(bool is_recent, const uint8_t *changes, size_t size)
{
    make_image(is_recent);
    make_changes(&image, sizeof image, changes, size);
    struct machine_cpu cpu = {.thread.registers.pc = MADE_TEXT + FUNCTION_AT, .root.address = OFFSET(page_table)};
    registers_set(&cpu.thread.registers, cpu_for_machine(EM_X86_64)->sp, AT(stack[4]));
    struct machine *machine = malloc(sizeof *machine);
    if (!machine)
        abort();
    *machine = (struct machine){.read = read_physical, .close = close_machine, .name = "made"};
    if (!VECTOR_ADD(&machine->cpus, cpu))
        abort();
    return machine;
}
