#include "core/base/system.h"

#include "core/base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

/* As in image/own_module.c: musl has no such symbol. */
#pragma weak __libc_single_threaded

void *system_map(uintptr_t address, size_t size, int protection, int flags, int fd)
{
    long result = SYSCALL(mmap, address, size, protection, flags, fd);
    return result < 0 ? NULL : (void *)result;
}

void *system_allocate(size_t size)
{
    void *memory = system_map(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    /* A huge page would turn the first touch into 2 MiB of the host's memory. */
    if (memory)
        SYSCALL(madvise, memory, size, MADV_NOHUGEPAGE);
    return memory;
}

void system_free(void *memory, size_t size)
{
    SYSCALL(munmap, memory, size);
}

void system_wait(_Atomic uint32_t *word, uint32_t value, long milliseconds)
{
    struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    SYSCALL(futex, word, FUTEX_WAIT, value, &timeout);
}

void system_wake(_Atomic uint32_t *word)
{
    SYSCALL(futex, word, FUTEX_WAKE, INT_MAX);
}

uint64_t system_milliseconds(void)
{
    struct timespec now = {0};
    SYSCALL(clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* Each CPU's folder in arch/ defines it. Gives 0 without valgrind. */
long valgrind_request(const long request[6]);

static bool runs_on_valgrind(void)
{
    static const long running_on_valgrind[6] = {0x1001};
    return valgrind_request(running_on_valgrind) != 0;
}

/* Memcheck takes this for another process's memory, and so has no opinion on it. */
static bool can_be_copied(uintptr_t address)
{
    char byte;
    struct iovec to = {&byte, 1};
    struct iovec from = {(void *)address, 1};
    return SYSCALL(process_vm_readv, SYSCALL(getpid), &to, 1, &from, 1) == 1;
}

/* The kernel reads the new mask before it rejects `how`, so nothing changes. msync and mincore would accept a guard
 * page, and sandboxes allow this call because libc cannot do without it. */
bool system_is_readable(uintptr_t address)
{
    const int invalid_how = -1;
    const size_t mask_size = 8;
    if (runs_on_valgrind())
        return can_be_copied(address);
    return address >= SMALL_PAGE &&
           SYSCALL(rt_sigprocmask, invalid_how, address & ~(mask_size - 1), 0, mask_size) == -EINVAL;
}

bool system_read_link(const char *path, char *target, size_t capacity)
{
    long length = SYSCALL(readlinkat, AT_FDCWD, path, target, capacity);
    bool whole = length > 0 && (size_t)length < capacity;
    target[whole ? length : 0] = '\0';
    return whole;
}

bool system_has_never_had_threads(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

unsigned system_thread_count(void)
{
    if (system_has_never_had_threads())
        return 1;
    /* A directory has two links, and one more for each directory in it. */
    struct stat tasks = {0};
    if (SYSCALL(newfstatat, AT_FDCWD, "/proc/self/task", &tasks) < 0 || tasks.st_nlink < 2)
        return 0;
    return (unsigned)tasks.st_nlink - 2;
}

struct cursor system_readable_part(struct cursor bytes, size_t limit)
{
    size_t size = 0;
    while (size < LESSER(bytes.left, limit) && system_is_readable(bytes.address + size))
        size += SMALL_PAGE - (bytes.address + size) % SMALL_PAGE;
    return cursor_split(&bytes, LESSER(size, bytes.left));
}
