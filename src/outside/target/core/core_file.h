/* An ELF core file, a process's or a kernel's, plain or compressed with zstd: its segments and its notes. */
#pragma once

#include "outside/target/target.h"

struct core_segment {
    uint64_t address, physical_address;
    uint64_t size;      /* in memory */
    uint64_t offset;    /* in the file */
    uint64_t file_size; /* what the file says that it holds */
    uint32_t flags;
};

struct core_note {
    const char *owner; /* such as "CORE", "QEMU" or "VMCOREINFO" */
    uint32_t type;
    struct cursor content;
};

struct core_file {
    const char *path;
    const struct cpu *cpu;
    VECTOR(struct core_segment) segments; /* the PT_LOADs, by address */
    VECTOR(struct core_note) notes;       /* in the file's order */
    uint64_t size, promised_size;         /* it is truncated if the first is less */
    int fd;
    struct arena arena;
};

/* Borrows `path`. GRAPNEL_BAD_FORMAT if it is no ELF core. Close it also after a failure. It may be moved. */
enum grapnel_status core_file_open(struct core_file *core, const char *path, struct grapnel_error *error);
void core_file_close(struct core_file *core);

/* Each gives how many bytes it could read, from the first. */
size_t core_file_read_at(const struct core_file *core, uint64_t offset, void *into, size_t size);
size_t core_file_read(const struct core_file *core, uint64_t address, void *into, size_t size);

/* The segment that holds a virtual address, or NULL. */
const struct core_segment *core_file_segment_at(const struct core_file *core, uint64_t address);
/* The first of its kind, or NULL. */
const struct core_note *core_file_note(const struct core_file *core, const char *owner, uint32_t type);

/* Takes the next note off the contents of a PT_NOTE. False at their end. */
bool core_note_next(struct cursor *notes, struct core_note *note);
/* Fills a thread's tid, signal and registers from an NT_PRSTATUS, as registers_from_linux does. */
bool core_note_thread(const struct cpu *cpu, struct cursor status, struct arena *arena, struct target_thread *thread);
