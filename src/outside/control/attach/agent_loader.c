#include "outside/control/attach/agent_loader.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "core/layout/attach_desk.h"
#include "core/layout/invitation.h"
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
    const struct attach_site *site;
    uint8_t *bytes;
    size_t size;
    uint64_t address; /* of its copy in the process */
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
        parcel->site->functions.mmap,
        .arguments = {0, parcel->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1},
        .result_to = {parcel->site->mailbox}};
}

/* Through `syscall`, because write and close are cancellation points.
 * A child that is forked in the midst of dlopen would die in its own next one, so forks wait at the gate meanwhile. The
 * path's length closes that, and munmap's 0 opens it. Adding the handler waits for a fork that is under way. */
static void plan_load(struct errand *errand, uint64_t address, const void *context)
{
    enum {
        CREATE,
        NAME,
        HOLD_FORKS,
        WRITE,
        LOAD,
        EXPLAIN,
        CLOSE,
        UNMAP,
        FORGET_GATE
    };
    static const struct texts {
        char name[sizeof AGENT_FILE_NAME], format[sizeof ATTACHED_AGENT_PATH "%d"];
        char path[sizeof ATTACHED_AGENT_PATH "2147483647"];
    } texts = {AGENT_FILE_NAME, ATTACHED_AGENT_PATH "%d", ""};
    _Static_assert(sizeof texts <= sizeof errand->text, "the texts fit");
#define TEXT(field) (address + offsetof(struct errand, text) + offsetof(struct texts, field))
#define ARGUMENT(call, index) (address + offsetof(struct errand, calls[call].arguments[index]))

    const struct parcel *parcel = context;
    const __typeof__(parcel->site->functions) *libc = &parcel->site->functions;
    const uint64_t gate = parcel->site->code.start + (uint64_t)(errand_gate - errand_code);
    const uint64_t gate_word = parcel->site->mailbox + offsetof(struct mailbox, gate);
    const struct errand_call calls[] = {
        [CREATE] = {libc->syscall, .arguments = {SYS_memfd_create, TEXT(name), MFD_CLOEXEC},
                    .result_to = {ARGUMENT(NAME, 3), ARGUMENT(WRITE, 1), ARGUMENT(CLOSE, 1)}},
        [NAME] = {libc->snprintf, .arguments = {TEXT(path), sizeof texts.path, TEXT(format)}, .result_to = {gate_word}},
        [HOLD_FORKS] = {libc->__register_atfork, .arguments = {gate, 0, 0, gate_word}},
        [WRITE] = {libc->syscall, .arguments = {SYS_write, 0, parcel->address, parcel->size}},
        [LOAD] = {libc->dlopen, .needs = parcel->size, .arguments = {TEXT(path), RTLD_NOW}},
        [EXPLAIN] = {libc->dlerror, .result_to = {parcel->site->mailbox}},
        [CLOSE] = {libc->syscall, .arguments = {SYS_close}},
        [UNMAP] = {libc->syscall, .arguments = {SYS_munmap, parcel->address, parcel->size}, .result_to = {gate_word}},
        [FORGET_GATE] = {libc->__cxa_finalize, .arguments = {gate_word}},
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

static enum grapnel_status deliver(struct borrower *borrower, struct parcel *parcel, struct grapnel_error *error)
{
    TRY(read_agent(parcel, error));
    /* Passing that limit is a signal, which kills. */
    AUTO_FREE char *limits = file_read("/proc/%d/limits", borrower->target->pid);
    if (proc_number(proc_field(limits, "Max file size"), UINT64_MAX) < parcel->size)
        return FAIL(error, GRAPNEL_UNSAFE, "its limit on the size of files is too low for the agent\n",
                    "raise it with prlimit --fsize");

    /* Also the first errand waits for the loader to be idle, so that a refusal leaves nothing behind. */
    TRY(borrower_run(borrower, &(struct errand_request){plan_room, parcel, .enters_loader = true}, &parcel->address,
                     error));
    if (pwrite(borrower->memory, parcel->bytes, parcel->size, (off_t)parcel->address) != (ssize_t)parcel->size)
        return FAIL(error, GRAPNEL_NO_MEMORY, "it has no room for the agent\n",
                    "it needs 45 MiB of address space: raise its limit with prlimit --as");
    uint64_t message = 0;
    /* dlopen allocates. For a new thread jemalloc would start one of its own, and a sanitizer would not know it. */
    struct errand_request load = {plan_load, parcel, .enters_loader = true};
    TRY((borrower->site.allocator.start ? borrower_run : helper_run)(borrower, &load, &message, error));
    TRY(target_hold(borrower->target, error));
    return find_agent(borrower->target) ? GRAPNEL_OK : explain_failure(borrower, message, error);
}

enum grapnel_status agent_load(struct borrower *borrower, uint64_t *desk, struct grapnel_error *error)
{
    if (!find_agent(borrower->target)) {
        struct parcel parcel = {.site = &borrower->site};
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
