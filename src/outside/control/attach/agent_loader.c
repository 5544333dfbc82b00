#include "outside/control/attach/agent_loader.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "core/layout/attach_desk.h"
#include "core/layout/invitation.h"
#include "outside/control/attach/fork_gate.h"
#include "outside/control/attach/helper.h"
#include "outside/control/private_files.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MEMORY_FILE_PREFIX "/memfd:"

struct parcel {
    const struct borrower *borrower;
    uint8_t *bytes;
    size_t size;
    uint64_t address; /* of its copy in the process */
    bool is_taken;    /* by an errand, which unmaps that copy */
};

/* Only what the loader maps: the rest is mostly debug info, and copying it would hold the thread longer. */
static enum grapnel_status read_agent(struct parcel *parcel, struct grapnel_error *error)
{
    char path[PATH_MAX];
    TRY(private_file_find(AGENT_FILE_NAME, path, error));
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    if (fstat(fd, &file) != 0 || !(parcel->bytes = malloc((size_t)file.st_size)) ||
        read(fd, parcel->bytes, (size_t)file.st_size) != file.st_size)
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot read ", path, "\ninstall grapnel again");
    struct buffer_memory whole = buffer_memory_over(parcel->bytes, (size_t)file.st_size, 0);
    struct image image = {0};
    image_from_header(&image, &whole.memory, 0, 0);
    for (size_t i = 0; i < image.segment_count; i++)
        parcel->size = GREATER(parcel->size, image.segments[i].p_offset + image.segments[i].p_filesz);
    if (!parcel->size || parcel->size > (size_t)file.st_size)
        return FAIL(error, GRAPNEL_BAD_FORMAT, path, " is damaged\ninstall grapnel again");
    Elf64_Ehdr *header = (Elf64_Ehdr *)parcel->bytes;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    return GRAPNEL_OK;
}

static void plan_room(struct errand *errand, uint64_t address, const void *context)
{
    (void)address;
    const struct parcel *parcel = context;
    errand->calls[0] = (struct errand_call){
        parcel->borrower->site.functions.mmap,
        .arguments = {0, parcel->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1},
        .result_to = {MAILBOX(&parcel->borrower->site, result)}};
    if (!fork_gate_is_in_use(parcel->borrower))
        fork_gate_plan(errand->calls + 1, &parcel->borrower->site);
}

static void plan_unmap(struct errand *errand, uint64_t address, const void *context)
{
    (void)address;
    const struct parcel *parcel = context;
    errand->calls[0] = (struct errand_call){parcel->borrower->site.functions.syscall,
                                            .arguments = {SYS_munmap, parcel->address, parcel->size}};
}

/* The loader's locks are recursive, so with all three in hand dlopen waits for none. If one is taken, or a fork is
 * under way, the errand turns back. Files go through `syscall`, because write and close are cancellation points. */
static void plan_load(struct errand *errand, uint64_t address, const void *context)
{
    enum {
        CLOSE_GATE,
        LOCK_LOADING,
        LOCK_TLS,
        LOCK_LIST,
        CREATE,
        NAME,
        WRITE,
        LOAD,
        EXPLAIN,
        CLOSE,
        UNMAP,
        UNLOCK_LIST,
        UNLOCK_TLS,
        UNLOCK_LOADING,
        OPEN_GATE,
    };
    static const struct texts {
        char name[sizeof AGENT_FILE_NAME], format[sizeof ATTACHED_AGENT_PATH "%d"];
        char path[sizeof ATTACHED_AGENT_PATH "2147483647"];
    } texts = {AGENT_FILE_NAME, ATTACHED_AGENT_PATH "%d", ""};
    _Static_assert(sizeof texts <= sizeof errand->text, "the texts fit");
#define TEXT(field) (address + offsetof(struct errand, text) + offsetof(struct texts, field))
#define ARGUMENT(call, index) (address + offsetof(struct errand, calls[call].arguments[index]))
#define BETWEEN(first, take, last, give_back, argument)                                                                \
    [first] = {take, .skips = (last) - (first), .arguments = {argument}, .result_to = {MAILBOX(site, busy)}}, [last] = \
    { give_back,                                                                                                       \
      .arguments = {argument} }

    const struct parcel *parcel = context;
    const struct attach_site *site = &parcel->borrower->site;
    const __typeof__(site->functions) *libc = &site->functions;
    const uint64_t lock = libc->pthread_mutex_trylock;
    const uint64_t unlock = libc->pthread_mutex_unlock;
    /* Where it cannot be held across malloc, dlopen is left to wait for it, on a helper. */
    const uint64_t list_lock = site->loader_locks[site->allocator_unwinds ? LOCK_OF_TLS : LOCK_OF_LIST];
    const struct errand_call calls[] = {
        BETWEEN(CLOSE_GATE, attach_site_label(site, errand_close_gate), OPEN_GATE,
                attach_site_label(site, errand_open_gate), MAILBOX(site, gate)),
        BETWEEN(LOCK_LOADING, lock, UNLOCK_LOADING, unlock, site->loader_locks[LOCK_OF_LOADING]),
        BETWEEN(LOCK_TLS, lock, UNLOCK_TLS, unlock, site->loader_locks[LOCK_OF_TLS]),
        BETWEEN(LOCK_LIST, lock, UNLOCK_LIST, unlock, list_lock),
        [CREATE] = {libc->syscall, .arguments = {SYS_memfd_create, TEXT(name), MFD_CLOEXEC},
                    .result_to = {ARGUMENT(NAME, 3), ARGUMENT(WRITE, 1), ARGUMENT(CLOSE, 1)}},
        [NAME] = {libc->snprintf, .arguments = {TEXT(path), sizeof texts.path, TEXT(format)}},
        [WRITE] = {libc->syscall, .expects = (uint32_t)parcel->size, .skips = LOAD - WRITE,
                   .arguments = {SYS_write, 0, parcel->address, parcel->size}},
        [LOAD] = {libc->dlopen, .arguments = {TEXT(path), RTLD_NOW}},
        [EXPLAIN] = {libc->dlerror, .result_to = {MAILBOX(site, result)}},
        [CLOSE] = {libc->syscall, .arguments = {SYS_close}},
        [UNMAP] = {libc->syscall, .arguments = {SYS_munmap, parcel->address, parcel->size}},
    };
    _Static_assert(sizeof calls < sizeof errand->calls, "the list has an end");
    memcpy(errand->calls, calls, sizeof calls);
    memcpy(errand->text, &texts, sizeof texts);
}

static const struct target_module *find_agent(const struct target *target)
{
    VECTOR_FOR_EACH (module, &target->modules)
        if (strstr(module->path, AGENT_FILE_NAME) || strstr(module->path, TRACING_AGENT_FILE_NAME))
            return module;
    return NULL;
}

static enum grapnel_status explain_failure(const struct borrower *borrower, uint64_t message,
                                           struct grapnel_error *error)
{
    char text[128] = "";
    if (!message || !target_read(borrower->target, message, text, sizeof text - 1))
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "it cannot make a memory file\n",
                    "it needs three free descriptors for a moment: raise its limit with prlimit --nofile");
    const char *after_path = strstr(text, ": ");
    for (char *byte = text; *byte; byte++)
        *byte = (char)(*byte >= ' ' && *byte <= '~' ? *byte : '?');
    return FAIL(error, GRAPNEL_SYSTEM_ERROR, "it cannot load the agent", after_path ? after_path : "", "\n",
                "it needs its own /proc, three free descriptors, and the right to run a memory file");
}

/* dlopen allocates. For a new thread jemalloc would start one of its own, and a sanitizer would not know it. */
static enum grapnel_status send_to_load(struct borrower *borrower, const struct parcel *parcel, uint64_t receipt,
                                        struct grapnel_error *error)
{
    struct errand_request request = {plan_load, parcel, .enters_loader = true,
                                     .is_for_lone_thread = borrower->site.allocator_wraps_fork ||
                                                           borrower->site.has_suspending_collector};
    bool is_for_known_thread = borrower->site.allocator.start && !borrower->site.allocator_unwinds;
    return (is_for_known_thread ? borrower_send : helper_send)(borrower, &request, receipt, error);
}

static enum grapnel_status load(struct borrower *borrower, struct parcel *parcel, struct grapnel_error *error)
{
    TRY(fork_gate_await_earlier_forks(borrower, error));
    for (uint64_t deadline = system_milliseconds() + BORROWER_PATIENCE_MS; system_milliseconds() < deadline;) {
        uint64_t receipt = borrower_new_receipt();
        uint64_t message = 0;
        TRY(send_to_load(borrower, parcel, receipt, error));
        parcel->is_taken = true;
        TRY(helper_collect(borrower, receipt, &message, error));
        if (!borrower_found_busy(borrower)) {
            TRY(target_hold(borrower->target, error));
            return find_agent(borrower->target) ? GRAPNEL_OK : explain_failure(borrower, message, error);
        }
        parcel->is_taken = false;
    }
    return FAIL(error, GRAPNEL_UNSAFE, "it keeps forking, or using the loader\n", "try again");
}

static enum grapnel_status deliver(struct borrower *borrower, struct parcel *parcel, struct grapnel_error *error)
{
    TRY(read_agent(parcel, error));
    /* Passing that limit is a signal, which kills. */
    AUTO_FREE char *limits = file_read("/proc/%d/limits", borrower->target->pid);
    if (proc_number(proc_field(limits, "Max file size"), UINT64_MAX) < parcel->size)
        return FAIL(error, GRAPNEL_UNSAFE, "its limit on the size of files is too low for the agent\n",
                    "raise it with prlimit --fsize");

    if (borrower->site.allocator_wraps_fork && borrower->target->threads.count > 1)
        return FAIL(error, GRAPNEL_UNSAFE,
                    "it has several threads, and its own malloc and fork, as under ThreadSanitizer\n",
                    START_UNDER_GRAPNEL);

    /* Also the first errand waits for the loader to be idle, so that a refusal leaves nothing behind. */
    TRY(helper_run(borrower, &(struct errand_request){plan_room, parcel, .enters_loader = true}, &parcel->address,
                   error));
    if (pwrite(borrower->memory, parcel->bytes, parcel->size, (off_t)parcel->address) != (ssize_t)parcel->size)
        return FAIL(error, GRAPNEL_NO_MEMORY, "it has no room for the agent\n",
                    "it needs 45 MiB of address space: raise its limit with prlimit --as");
    enum grapnel_status status = load(borrower, parcel, error);
    if (!parcel->is_taken)
        borrower_run(borrower, &(struct errand_request){.plan = plan_unmap, .context = parcel}, &(uint64_t){0}, NULL);
    return status;
}

enum grapnel_status agent_load(struct borrower *borrower, uint64_t *desk, struct grapnel_error *error)
{
    if (!find_agent(borrower->target)) {
        struct parcel parcel = {.borrower = borrower};
        enum grapnel_status status = deliver(borrower, &parcel, error);
        free(parcel.bytes);
        TRY(status);
    }
    const struct target_module *agent = find_agent(borrower->target);
    if (!text_after(agent->path, MEMORY_FILE_PREFIX))
        return FAIL(error, GRAPNEL_UNSUPPORTED, "it was started under grapnel\n", USE_SNAPSHOT);
    struct image image;
    struct cursor note = attach_site_image(borrower->target, agent, &image)
                             ? image_note(&image, "grapnel", NOTE_OF_DESK)
                             : cursor_over(NULL, 0, 0);
    uint64_t here = note.address;
    *desk = here + (uint64_t)cursor_signed(&note, 4);
    uint64_t magic = 0;
    if (note.failed || !borrower_read(borrower, *desk, &magic, sizeof magic) || magic != RECORDING_MAGIC)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "it has the agent of another version of grapnel\n",
                    "use that version, or restart the process");
    return GRAPNEL_OK;
}
