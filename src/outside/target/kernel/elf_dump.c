/* A machine from an ELF dump: /proc/vmcore, or QEMU's dump-guest-memory. */
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/symbols/range_index.h"
#include "outside/target/kernel/dump_notes.h"
#include "outside/target/kernel/kernel.h"

struct elf_dump {
    struct machine machine;
    struct core_file core;
    struct range_index segments; /* by physical address */
};

bool kernel_is_core(const struct core_file *core)
{
    VECTOR_FOR_EACH (note, &core->notes)
        if (dump_note_is_kernels(note))
            return true;
    return false;
}

static bool read_physical(struct machine *machine, uint64_t physical, void *into, size_t size)
{
    struct elf_dump *dump = (struct elf_dump *)machine;
    for (size_t done = 0; done < size;) {
        uint64_t at = physical + done;
        const struct span *span = range_index_find(&dump->segments, at);
        if (!span)
            return false;
        const struct range *range = range_of(&dump->segments, span);
        uint64_t offset = dump->core.segments.items[range->item].offset + (at - range->start);
        size_t part = LESSER(size - done, range->end - at);
        if (core_file_read_at(&dump->core, offset, (char *)into + done, part) != part)
            return false;
        done += part;
    }
    return true;
}

static void close_dump(struct machine *machine)
{
    struct elf_dump *dump = (struct elf_dump *)machine;
    range_index_free(&dump->segments);
    core_file_close(&dump->core);
}

static enum grapnel_status read_dump(struct elf_dump *dump, struct grapnel_error *error)
{
    const struct core_file *core = &dump->core;
    if (core->cpu->elf_machine != EM_X86_64)
        return FAIL(error, GRAPNEL_UNSUPPORTED, core->path, " is the dump of a kernel for ", core->cpu->name, "\n",
                    "only x86-64 kernels are supported");
    if (core->size < core->promised_size)
        (void)FAIL(&dump->machine.trouble, GRAPNEL_BAD_FORMAT, core->path, " is cut short\n", "copy or dump it again");
    VECTOR_FOR_EACH (note, &core->notes)
        if (!dump_note_apply(&dump->machine, note))
            return FAIL_NO_MEMORY(error);
    VECTOR_FOR_EACH (segment, &core->segments)
        if (!range_index_add(&dump->segments, segment->physical_address, segment->physical_address + segment->file_size,
                             0, (size_t)(segment - core->segments.items)))
            return FAIL_NO_MEMORY(error);
    return range_index_finish(&dump->segments) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

enum grapnel_status kernel_open_core(const struct target_options *options, struct core_file *core,
                                     struct target **target, struct grapnel_error *error)
{
    struct elf_dump *dump = malloc(sizeof *dump);
    if (!dump) {
        core_file_close(core);
        return FAIL_NO_MEMORY(error);
    }
    *dump =
        (struct elf_dump){.machine = {.read = read_physical, .close = close_dump, .name = core->path}, .core = *core};
    enum grapnel_status status = read_dump(dump, error);
    if (status == GRAPNEL_OK)
        return kernel_open(options, &dump->machine, target, error);
    machine_free(&dump->machine);
    return status;
}
