#include "outside/target/core/unpack.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/support/arena.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    CHUNK = 256 << 10,
    /* Four bytes of zstd can stand for 128 KiB, so a small file could take hours and fill the disk. */
    BELIEVABLE_RATIO = 100,
    UNPACKED_ON_TRIAL = 256 << 20 /* of one that promises too much, in case only its header is damaged */
};

/* The most that systemd keeps by default. */
static const uint64_t believable_size = UINT64_C(32) << 30;

/* How much of the stream is of use, as far as the headers that have been unpacked say. */
struct extent {
    uint64_t end;
    uint64_t next_header, headers_end;
};

static void free_decoder(ZSTD_DCtx **decoder)
{
    ZSTD_freeDCtx(*decoder);
}

static bool is_zero(const char *bytes, size_t size)
{
    return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* Most of a core is zeros: the unused part of each thread's stack, for one. */
static bool write_sparsely(int fd, const char *bytes, size_t size, uint64_t offset)
{
    for (size_t start = 0, end = 0; start < size; start = end += SMALL_PAGE) {
        while (end < size && !is_zero(bytes + end, LESSER(size - end, (size_t)SMALL_PAGE)))
            end = LESSER(end + SMALL_PAGE, size);
        errno = ENOSPC;
        if (end > start && pwrite(fd, bytes + start, end - start, (off_t)(offset + start)) != (ssize_t)(end - start))
            return false;
    }
    return true;
}

static struct extent extent_of(int fd)
{
    Elf64_Ehdr header;
    if (NOTED(pread(fd, &header, sizeof header, 0)) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type != ET_CORE || header.e_phoff > CHUNK)
        return (struct extent){0};
    /* With very many segments, their number comes last in the file. Their headers end where the contents begin. */
    if (header.e_phnum == PN_XNUM)
        return (struct extent){header.e_shoff + sizeof(Elf64_Shdr), header.e_phoff, UINT64_MAX};
    return (struct extent){0, header.e_phoff, header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr)};
}

/* Given that `size` bytes are in `fd`. */
static bool needs_more(struct extent *extent, int fd, uint64_t size)
{
    for (Elf64_Phdr segment; extent->next_header < extent->headers_end; extent->next_header += sizeof segment) {
        if (NOTED(pread(fd, &segment, sizeof segment, (off_t)extent->next_header)) != sizeof segment)
            return true;
        if (segment.p_type == PT_NULL && extent->headers_end == UINT64_MAX)
            *extent = (struct extent){0};
        if ((segment.p_type != PT_LOAD && segment.p_type != PT_NOTE) || !segment.p_filesz)
            continue;
        extent->end = GREATER(extent->end, segment.p_offset + segment.p_filesz);
        extent->headers_end = LESSER(extent->headers_end, segment.p_offset);
    }
    return size < extent->end;
}

/* False with errno set. */
static bool unpack(int from, int to)
{
    CLEANUP(free_decoder) ZSTD_DCtx *decoder = ZSTD_createDCtx();
    CLEANUP(arena_free) struct arena arena = {0};
    char *packed = arena_allocate(&arena, CHUNK);
    char *plain = arena_allocate(&arena, CHUNK);
    if (!decoder || !packed || !plain)
        return false;
    struct stat file = {0};
    NOTED(fstat(from, &file));
    uint64_t believable = GREATER(believable_size, (uint64_t)file.st_size * BELIEVABLE_RATIO);
    uint64_t size = 0;
    struct extent extent = {0};
    ZSTD_inBuffer input = {packed, 0, 0};
    for (bool has_more = true; has_more;) {
        if (input.pos == input.size) {
            ssize_t count = NOTED(read(from, packed, CHUNK));
            input = (ZSTD_inBuffer){packed, count > 0 ? (size_t)count : 0, 0};
        }
        ZSTD_outBuffer output = {plain, CHUNK, 0};
        size_t result = ZSTD_decompressStream(decoder, &output, &input);
        shortage_note(ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? ENOMEM : 0);
        has_more = !ZSTD_isError(result) && (input.size || output.pos);
        if (!write_sparsely(to, plain, output.pos, size))
            return false;
        bool is_header_new = size < sizeof(Elf64_Ehdr);
        size += output.pos;
        if ((is_header_new || extent.next_header < extent.headers_end) && ftruncate(to, (off_t)size) != 0)
            return false;
        if (is_header_new)
            extent = extent_of(to);
        has_more &= size < sizeof(Elf64_Ehdr) || needs_more(&extent, to, size);
        errno = EOVERFLOW;
        if (extent.end > believable && size > UNPACKED_ON_TRIAL)
            return false;
    }
    return ftruncate(to, (off_t)size) == 0;
}

enum grapnel_status unpack_if_compressed(int *fd, const char *path, struct grapnel_error *error)
{
    uint32_t magic = 0;
    if (NOTED(pread(*fd, &magic, sizeof magic, 0)) != sizeof magic || magic != ZSTD_MAGICNUMBER)
        return GRAPNEL_OK;
    AUTO_CLOSE int packed = *fd;
    *fd = file_open_nameless();
    if (*fd >= 0 && unpack(packed, *fd))
        return GRAPNEL_OK;
    if (errno == EOVERFLOW)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot unpack ", path,
                    ": it says that it is over 32 GiB, and over 100 times its packed size\n",
                    "if that is right, unpack it with `zstd -d --sparse`");
    return FAIL(error, status_from_errno(errno), "cannot unpack ", path, ": ", strerror(errno), "\n",
                "set TMPDIR to a directory with room for it");
}
