#include "core/image/program.h"

#include "core/arch/host.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

/* The kernel's limit on scripts that interpret scripts. */
enum {
    MAX_INTERPRETERS = 5
};

union file_head {
    Elf64_Ehdr elf;
    char text[FIRST_LINE_SIZE + 1];
};

bool program_is_loader(const char *path)
{
    return text_after(text_file_name(path), "ld-linux") || text_after(text_file_name(path), "ld.so");
}

static bool gains_privilege(int fd, const struct stat *file)
{
    long uid = SYSCALL(getuid);
    long gid = SYSCALL(getgid);
    if (SYSCALL(geteuid) != uid || SYSCALL(getegid) != gid)
        return true;
    bool asks = ((file->st_mode & S_ISUID) && file->st_uid != uid) ||
                ((file->st_mode & S_ISGID) && (file->st_mode & S_IXGRP) && file->st_gid != gid) ||
                (uid != 0 && SYSCALL(fgetxattr, fd, "security.capability") > 0);
    if (!asks || SYSCALL(prctl, PR_GET_NO_NEW_PRIVS) == 1)
        return false;
    struct statfs mount = {0};
    return SYSCALL(fstatfs, fd, &mount) < 0 || !(mount.f_flags & ST_NOSUID);
}

static enum program_kind classify_elf(int fd, const Elf64_Ehdr *header, const char *path)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != HOST_CPU.elf_machine)
        return PROGRAM_FOREIGN_CPU;
    if ((header->e_type != ET_EXEC && header->e_type != ET_DYN) || header->e_phnum == 0)
        return PROGRAM_UNKNOWN;
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment = {0};
        if (SYSCALL(pread64, fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment) != sizeof segment)
            return PROGRAM_UNKNOWN;
        if (segment.p_type != PT_INTERP)
            continue;
        char loader[FIRST_LINE_SIZE] = {0};
        SYSCALL(pread64, fd, loader, LESSER(segment.p_filesz, sizeof loader - 1), segment.p_offset);
        const char *name = text_file_name(loader);
        bool foreign = text_after(name, "ld-musl") || text_after(name, "ld64-uClibc") || text_after(name, "linker");
        return foreign ? PROGRAM_FOREIGN_LIBC : PROGRAM_DYNAMIC;
    }
    /* The loader, run as a program, has no loader itself. */
    return program_is_loader(path) ? PROGRAM_DYNAMIC : PROGRAM_STATIC;
}

/* Sets `interpreter` for a script, and empties it otherwise. */
static enum program_kind classify_file(int directory, const char *path, char interpreter[FIRST_LINE_SIZE])
{
    /* Look first: opening a device or a FIFO has effects. */
    struct stat file = {0};
    long result = SYSCALL(newfstatat, directory, path, &file);
    union file_head head = {0};
    enum program_kind kind = result == -ENOENT || result == -ENOTDIR ? PROGRAM_MISSING : PROGRAM_UNKNOWN;
    int fd = S_ISREG(file.st_mode) ? (int)SYSCALL(openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd >= 0) {
        long size = SYSCALL(pread64, fd, &head, FIRST_LINE_SIZE, 0);
        if (size >= (long)sizeof head.elf && memcmp(head.text, ELFMAG, SELFMAG) == 0)
            kind = classify_elf(fd, &head.elf, path);
        if (kind == PROGRAM_DYNAMIC && gains_privilege(fd, &file))
            kind = PROGRAM_PRIVILEGED;
        SYSCALL(close, fd);
    }

    const char *line = text_after(head.text, "#!");
    struct text name = text_in(interpreter, FIRST_LINE_SIZE);
    while (line && (*line == ' ' || *line == '\t'))
        line++;
    for (; line && *line && *line != ' ' && *line != '\t' && *line != '\n'; line++)
        text_add_bytes(&name, line, 1);
    return kind;
}

enum program_kind program_classify_script(int directory, const char *path, char interpreter[FIRST_LINE_SIZE])
{
    char next[FIRST_LINE_SIZE];
    interpreter[0] = '\0';
    enum program_kind kind = classify_file(directory, path, next);
    for (int depth = 0; next[0] && depth < MAX_INTERPRETERS; depth++) {
        text_copy(interpreter, FIRST_LINE_SIZE, next);
        kind = classify_file(AT_FDCWD, interpreter, next);
    }
    return kind;
}

enum program_kind program_classify(int directory, const char *path)
{
    char interpreter[FIRST_LINE_SIZE];
    return program_classify_script(directory, path, interpreter);
}
