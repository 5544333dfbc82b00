#include "outside/target/core/core_file.h"

#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/target/core/unpack.h"
#include "outside/target/registers.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* In struct elf_prstatus, which is the same on every 64-bit CPU up to the registers. */
enum {
    STATUS_SIGNAL_AT = 12,
    STATUS_TID_AT = 32,
    STATUS_REGISTERS_AT = 112
};

enum {
    NOTE_ALIGNMENT = 4,
    MAX_NOTE_BYTES = 1 << 30,
    MAX_SEGMENTS = 1 << 24
};

size_t core_file_read_at(const struct core_file *core, uint64_t offset, void *into, size_t size)
{
    size_t done = 0;
    for (ssize_t count; offset < core->size && done < size; done += (size_t)count)
        if ((count = NOTED(pread(core->fd, (char *)into + done, size - done, (off_t)(offset + done)))) <= 0)
            break;
    return done;
}

static int compare_with_segment(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct core_segment *segment = item;
    return address < segment->address ? -1 : address - segment->address >= segment->size;
}

const struct core_segment *core_file_segment_at(const struct core_file *core, uint64_t address)
{
    return core->segments.count ? bsearch(&address, core->segments.items, core->segments.count,
                                          sizeof(struct core_segment), compare_with_segment)
                                : NULL;
}

size_t core_file_read(const struct core_file *core, uint64_t address, void *into, size_t size)
{
    size_t done = 0;
    for (size_t count = 1; count && done < size; done += count) {
        const struct core_segment *segment = core_file_segment_at(core, address + done);
        uint64_t skipped = segment ? address + done - segment->address : 0;
        if (!segment || skipped >= segment->file_size)
            break;
        count = core_file_read_at(core, segment->offset + skipped, (char *)into + done,
                                  LESSER(size - done, segment->file_size - skipped));
    }
    return done;
}

static struct cursor take_padded(struct cursor *notes, uint64_t size)
{
    struct cursor part = cursor_split(notes, size);
    cursor_take(notes, LESSER(-size % NOTE_ALIGNMENT, notes->left));
    return part;
}

bool core_note_next(struct cursor *notes, struct core_note *note)
{
    uint64_t name_size = cursor_unsigned(notes, 4);
    uint64_t size = cursor_unsigned(notes, 4);
    note->type = (uint32_t)cursor_unsigned(notes, 4);
    struct cursor name = take_padded(notes, name_size);
    note->owner = cursor_string(&name);
    note->content = take_padded(notes, size);
    return !notes->failed && name_size;
}

const struct core_note *core_file_note(const struct core_file *core, const char *owner, uint32_t type)
{
    VECTOR_FOR_EACH (note, &core->notes)
        if (note->type == type && !strcmp(note->owner, owner))
            return note;
    return NULL;
}

static int field_at(struct cursor status, size_t offset, size_t size)
{
    cursor_take(&status, offset);
    return (int)cursor_signed(&status, size);
}

bool core_note_thread(const struct cpu *cpu, struct cursor status, struct arena *arena, struct target_thread *thread)
{
    thread->signal = field_at(status, STATUS_SIGNAL_AT, 2);
    thread->tid = field_at(status, STATUS_TID_AT, 4);
    cursor_take(&status, STATUS_REGISTERS_AT);
    return registers_from_linux(cpu, status, arena, thread);
}

/* As much as the file holds of them. False when out of memory. */
static bool read_notes(struct core_file *core, const Elf64_Phdr *segment, uint64_t *allowance)
{
    size_t size = LESSER(segment->p_filesz, *allowance);
    *allowance -= size;
    void *bytes = arena_allocate(&core->arena, size);
    if (!bytes)
        return false;
    struct cursor notes = cursor_over(bytes, core_file_read_at(core, segment->p_offset, bytes, size), 0);
    for (struct core_note note; core_note_next(&notes, &note);)
        if (!VECTOR_ADD(&core->notes, note))
            return false;
    return true;
}

static int compare_segments(const void *left, const void *right)
{
    return COMPARE(((const struct core_segment *)left)->address, ((const struct core_segment *)right)->address);
}

/* With 65,535 or more, the first section's header holds the number. */
static size_t segment_count(const struct core_file *core, const Elf64_Ehdr *header)
{
    Elf64_Shdr first;
    if (header->e_phnum != PN_XNUM)
        return header->e_phnum;
    if (core_file_read_at(core, header->e_shoff, &first, sizeof first) == sizeof first)
        return LESSER(LESSER(first.sh_info, (size_t)MAX_SEGMENTS), core->size / sizeof(Elf64_Phdr));
    return PN_XNUM;
}

static enum grapnel_status read_segments(struct core_file *core, const Elf64_Ehdr *header, struct grapnel_error *error)
{
    size_t size = segment_count(core, header) * sizeof(Elf64_Phdr);
    CLEANUP(arena_free) struct arena scratch = {0};
    Elf64_Phdr *segments = arena_allocate(&scratch, size);
    if (!segments)
        return FAIL_NO_MEMORY(error);
    core->promised_size = header->e_phoff + size;
    size_t count = core_file_read_at(core, header->e_phoff, segments, size) / sizeof *segments;
    uint64_t allowance = LESSER(core->size, (uint64_t)MAX_NOTE_BYTES);
    for (const Elf64_Phdr *at = segments; at < segments + count; at++) {
        struct core_segment segment = {at->p_vaddr, at->p_paddr, at->p_memsz, at->p_offset, at->p_filesz, at->p_flags};
        if ((at->p_type == PT_NOTE && !read_notes(core, at, &allowance)) ||
            (at->p_type == PT_LOAD && at->p_memsz && !VECTOR_ADD(&core->segments, segment)))
            return FAIL_NO_MEMORY(error);
        if (at->p_filesz)
            core->promised_size = GREATER(core->promised_size, at->p_offset + at->p_filesz);
    }
    VECTOR_SORT(&core->segments, compare_segments);
    return GRAPNEL_OK;
}

static enum grapnel_status check_header(struct core_file *core, Elf64_Ehdr *header, struct grapnel_error *error)
{
    if (core_file_read_at(core, 0, header, sizeof *header) != sizeof *header ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", core->path,
                    core->size ? ": it is not a core file, or is packed with other than zstd\n" : ": it is empty\n",
                    core->size ? "give an ELF core, plain or compressed with zstd, or a kernel's dump"
                               : "check `ulimit -c` and the free space where it was written");
    core->cpu = cpu_for_machine(header->e_machine);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB || !core->cpu)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot read ", core->path, ": it is for 32 bits or another CPU\n",
                    "grapnel reads cores of x86-64, AArch64 and RISC-V 64; use gdb for this one");
    if (header->e_type != ET_CORE)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", core->path, ": it is an ELF file, but not a core\n",
                    "give the core to --core, and the program to --exe");
    return GRAPNEL_OK;
}

enum grapnel_status core_file_open(struct core_file *core, const char *path, struct grapnel_error *error)
{
    *core = (struct core_file){.path = path, .fd = file_open_regular(path)};
    if (core->fd < 0)
        return FAIL(error, status_from_errno(errno), "cannot read ", path, ": ",
                    errno == EINVAL ? "it is not a regular file" : strerror(errno), "\n",
                    "give the path of a core file; `coredumpctl info` shows where systemd keeps one");
    TRY(unpack_if_compressed(&core->fd, path, error));
    struct stat file;
    core->size = NOTED(fstat(core->fd, &file)) == 0 ? (uint64_t)file.st_size : 0;
    Elf64_Ehdr header;
    TRY(check_header(core, &header, error));
    return read_segments(core, &header, error);
}

void core_file_close(struct core_file *core)
{
    if (core->path)
        close_at(&core->fd);
    free(core->segments.items);
    free(core->notes.items);
    arena_free(&core->arena);
    *core = (struct core_file){.fd = -1};
}
