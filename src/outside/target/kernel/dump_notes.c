#include "outside/target/kernel/dump_notes.h"

#include <elf.h>

/* In version 1 of the note that QEMU writes for each CPU, after all their NT_PRSTATUS notes. */
enum {
    QEMU_CR3_AT = 416
};

bool dump_note_is_kernels(const struct core_note *note)
{
    return !strcmp(note->owner, "QEMU") || !strcmp(note->owner, "VMCOREINFO");
}

static bool add_cpu(struct machine *machine, struct cursor status)
{
    struct machine_cpu cpu = {0};
    if (!core_note_thread(cpu_for_machine(EM_X86_64), status, &machine->arena, &cpu.thread))
        cpu.thread = (struct target_thread){.unreadable_because = "its registers in the dump are damaged"};
    return machine->cpus.count == MAX_CPUS || VECTOR_ADD(&machine->cpus, cpu);
}

static void apply_qemu_state(struct machine *machine, struct cursor state)
{
    cursor_take(&state, QEMU_CR3_AT);
    uint64_t cr3 = cursor_unsigned(&state, 8);
    struct page_root root = page_root_from(cr3, cursor_unsigned(&state, 8));
    machine->omits_offline_cpus = false;
    /* The roots are only places to start from, so it does not matter whose each is. */
    VECTOR_FOR_EACH (cpu, &machine->cpus)
        if (!cpu->root.address) {
            cpu->root = root;
            return;
        }
}

/* Its lines are KEY=VALUE. */
static uint64_t vmcoreinfo_number(const char *text, const char *key, int base)
{
    const char *line = strstr(text, key);
    return line ? strtoull(line + strlen(key), NULL, base) : 0;
}

static bool apply_vmcoreinfo(struct machine *machine, struct cursor content)
{
    char *text = strndup(content.left ? (const char *)content.data : "", content.left);
    if (!text)
        return false;
    uint64_t root = vmcoreinfo_number(text, "SYMBOL(init_top_pgt)=", 16);
    if (root)
        machine->kernel_root =
            (struct page_root){root - KERNEL_MAP_START + vmcoreinfo_number(text, "NUMBER(phys_base)=", 10),
                               vmcoreinfo_number(text, "NUMBER(pgtable_l5_enabled)=", 10)};
    free(text);
    return true;
}

bool dump_note_apply(struct machine *machine, const struct core_note *note)
{
    if (!strcmp(note->owner, "CORE") && note->type == NT_PRSTATUS) {
        machine->omits_offline_cpus = true;
        return add_cpu(machine, note->content);
    }
    if (!strcmp(note->owner, "QEMU"))
        apply_qemu_state(machine, note->content);
    return strcmp(note->owner, "VMCOREINFO") != 0 || apply_vmcoreinfo(machine, note->content);
}
