/* A flattened kdump file with each kind of note, and the input's changes made to it. */
#include "fuzz.h"
#include "made_kernel.h"

#include "outside/support/files.h"
#include "outside/target/kernel/kdump_file.h"

#include <endian.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOTE(size)                                                                                                     \
    struct {                                                                                                           \
        Elf64_Nhdr header;                                                                                             \
        char owner[size];                                                                                              \
    }

struct notes {
    NOTE(8) status_note;
    char status[336];
    NOTE(8) state_note;
    char state[440];
    NOTE(12) text_note;
    char text[64];
};

struct plain_file {
    char signature[272], machine[156];
    uint32_t block_size;
    char second_block[48];
    uint64_t notes_at, notes_size;
    struct notes notes;
};

static const struct plain_file sound = {
    .signature = "KDUMP   ",
    .machine = "x86_64",
    .block_size = offsetof(struct plain_file, second_block),
    .notes_at = offsetof(struct plain_file, notes),
    .notes_size = sizeof(struct notes),
    .notes = {.status_note = {{5, 336, NT_PRSTATUS}, "CORE"},
              .state_note = {{5, 440, 0}, "QEMU"},
              .text_note = {{11, 64, 0}, "VMCOREINFO"},
              .text = "SYMBOL(init_top_pgt)=ffffffff80001000\nNUMBER(phys_base)=4096\n"},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct {
        uint64_t offset, size;
        struct plain_file content;
        uint64_t end[2];
    } log = {0, htobe64(sizeof sound), sound, {UINT64_MAX, UINT64_MAX}};
    make_changes(&log, sizeof log, data, size);
    AUTO_CLOSE int fd = memfd_create("kdump", MFD_CLOEXEC);
    if (write(fd, "makedumpfile", sizeof "makedumpfile") < 0 || pwrite(fd, &log, sizeof log, 4096) < 0)
        abort();
    struct machine machine = {.name = "input"};
    kdump_file_prepare(&fd, &machine, NULL);
    if (size < 3 && (machine.cpus.count != 1 || machine.kernel_root.address != 0x2000))
        abort();
    free(machine.cpus.items);
    arena_free(&machine.arena);
    return 0;
}
