#include "outside/target/kernel/kdump_file.h"

#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/target/kernel/dump_notes.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    FLATTENED_HEADER_SIZE = 4096,
    MACHINE_NAME_AT = 272,
    BLOCK_SIZE_AT = 428,
    NOTES_PLACE_AT = 48, /* in the second block */
    MAX_NOTES_SIZE = 16 << 20,
};

static bool has_text_at(int fd, off_t offset, const char *text)
{
    char found[16];
    return NOTED(pread(fd, found, strlen(text), offset)) == (ssize_t)strlen(text) && !memcmp(found, text, strlen(text));
}

enum kdump_form kdump_file_form(int fd)
{
    return has_text_at(fd, 0, "KDUMP   ")       ? KDUMP_FORM_PLAIN
           : has_text_at(fd, 0, "makedumpfile") ? KDUMP_FORM_FLATTENED
                                                : KDUMP_FORM_NONE;
}

/* The flattened form is a log of writes, each after its offset and size. An offset of -1 ends it. */
static enum grapnel_status replay(int log, int plain, struct machine *machine, struct grapnel_error *error)
{
    uint64_t head[2];
    for (off_t at = FLATTENED_HEADER_SIZE; NOTED(pread(log, head, sizeof head, at)) == sizeof head;) {
        if (head[0] == UINT64_MAX)
            return GRAPNEL_OK;
        at += (off_t)sizeof head;
        uint64_t left = be64toh(head[1]);
        ssize_t copied = lseek(plain, (off_t)be64toh(head[0]), SEEK_SET) >= 0;
        while (left && copied > 0 && (copied = sendfile(plain, log, &at, left)) > 0)
            left -= (uint64_t)copied;
        if (copied < 0 && (errno == ENOSPC || errno == EDQUOT))
            return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot unpack ", machine->name, ": ", strerror(errno), "\n",
                        "set TMPDIR to a directory with room for it");
        if (left)
            break;
    }
    (void)FAIL(&machine->trouble, GRAPNEL_BAD_FORMAT, machine->name, " is cut short or damaged\n",
               "copy or dump it again");
    return GRAPNEL_OK;
}

static enum grapnel_status unflatten(int *fd, struct machine *machine, struct grapnel_error *error)
{
    int plain = file_open_nameless();
    if (plain < 0)
        return FAIL(error, status_from_errno(errno), "cannot unpack ", machine->name, ": ", strerror(errno), "\n",
                    "set TMPDIR to another directory");
    AUTO_CLOSE int log = *fd;
    *fd = plain;
    return replay(log, plain, machine, error);
}

static enum grapnel_status read_notes(int fd, struct machine *machine, struct grapnel_error *error)
{
    uint32_t block_size = 0;
    struct {
        int64_t offset, size;
    } place;
    bool is_placed = NOTED(pread(fd, &block_size, sizeof block_size, BLOCK_SIZE_AT)) == sizeof block_size &&
                     NOTED(pread(fd, &place, sizeof place, (off_t)block_size + NOTES_PLACE_AT)) == sizeof place &&
                     place.size > 0 && place.size <= MAX_NOTES_SIZE;
    AUTO_FREE void *bytes = is_placed ? malloc((size_t)place.size) : NULL;
    if (!bytes || NOTED(pread(fd, bytes, (size_t)place.size, place.offset)) != place.size)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", machine->name,
                    ": it is cut short or damaged, and has no CPU's registers\n", "copy or dump it again");
    if (!has_text_at(fd, MACHINE_NAME_AT, "x86_64"))
        return FAIL(error, GRAPNEL_UNSUPPORTED, machine->name, " is the dump of another CPU's kernel\n",
                    "only x86-64 kernels are supported");
    struct cursor notes = cursor_over(bytes, (size_t)place.size, 0);
    for (struct core_note note; core_note_next(&notes, &note);)
        if (!dump_note_apply(machine, &note))
            return FAIL_NO_MEMORY(error);
    return GRAPNEL_OK;
}

enum grapnel_status kdump_file_prepare(int *fd, struct machine *machine, struct grapnel_error *error)
{
    if (kdump_file_form(*fd) == KDUMP_FORM_FLATTENED)
        TRY(unflatten(fd, machine, error));
    return read_notes(*fd, machine, error);
}
