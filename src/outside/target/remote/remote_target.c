/* A process behind gdbserver, or behind qemu-user's stub, as a target. */
#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/target/fault.h"
#include "outside/target/kinds.h"
#include "outside/target/registers.h"
#include "outside/target/remote/files.h"
#include "outside/target/user/user_target.h"

#include <signal.h>
#include <stdio.h>

struct remote_target {
    struct user_target user;
    struct stub stub;
    bool is_listed;
};

static struct stub *stub_of(struct target *target)
{
    return &((struct remote_target *)target)->stub;
}

static size_t read_remote(struct target *target, uint64_t address, void *into, size_t size)
{
    return stub_read(stub_of(target), address, into, size);
}

static void close_remote(struct target *target)
{
    user_close((struct user_target *)target);
    stub_close(stub_of(target), !target->options.keeps_stopped);
}

static bool fetch_file(struct user_target *user, const char *path, struct elf_file *file)
{
    size_t size = 0;
    char *bytes = stub_read_file(stub_of(&user->target), path, &size);
    return bytes && elf_file_adopt_image(file, bytes, size, path, NULL) == GRAPNEL_OK;
}

/* What the stub gave before it failed is still shown. */
static const char *note_failure(struct target *target)
{
    const struct grapnel_error *failure = &stub_of(target)->link.failure;
    if (!failure->status)
        return NULL;
    target->is_partial = true;
    target_warn(target, "%s", failure->message);
    return "the stub stopped answering";
}

static void describe_stop(struct target *target, struct target_thread *thread)
{
    struct stub *stub = stub_of(target);
    AUTO_FREE char *info = NULL;
    size_t size = 0;
    thread->signal = stub->stop_signal;
    if (stub_supports(stub, "qXfer:siginfo:read") &&
        stub_transfer(stub, "siginfo", "", &info, &size, NULL) == GRAPNEL_OK)
        fault_describe(target, cursor_over(info, size, 0), thread);
}

static bool add_thread(struct target *target, const struct stub_thread *listed)
{
    struct stub *stub = stub_of(target);
    struct target_thread thread = {.tid = listed->tid, .name = listed->name};
    if (stub_read_registers(stub, listed, &target->moment, &thread, NULL) != GRAPNEL_OK)
        thread.unreadable_because = "the stub did not give its registers";
    thread.system_call = registers_system_call(target->cpu, &thread, &target->moment);
    /* A stub reports its own stops as SIGTRAP. */
    bool is_faulting =
        listed->tid == stub->stop_tid && fault_is_crash(stub->stop_signal) && stub->stop_signal != SIGTRAP;
    if (is_faulting)
        describe_stop(target, &thread);
    if (!VECTOR_ADD(&target->threads, thread))
        return false;
    if (is_faulting)
        target_put_first(target, target->threads.count - 1);
    return true;
}

static enum grapnel_status list_modules(struct target *target, struct grapnel_error *error)
{
    struct user_target *user = (struct user_target *)target;
    struct stub *stub = stub_of(target);
    size_t size = 0;
    AUTO_FREE char *vector = NULL;
    if (stub_transfer(stub, "auxv", "", &vector, &size, NULL) == GRAPNEL_OK)
        user_read_auxiliary(user, cursor_over(vector, size, 0));

    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", stub->stop_tid);
    /* Only gdbserver has this object. An emulator's mappings would be its own. */
    AUTO_FREE char *maps = stub_supports(stub, "qXfer:osdata:read") ? stub_read_file(stub, path, &size) : NULL;
    if (!maps || !size)
        return user_modules_from_loader(user, error);
    const char *reply = NULL;
    stub_request(stub, &reply, NULL, "vFile:setfs:%x", (unsigned)stub->stop_tid);
    CLEANUP(mappings_free) struct mapping_list list = {0};
    return mappings_from_text(&list, maps) ? user_modules_from_mappings(user, &list, error) : FAIL_NO_MEMORY(error);
}

static enum grapnel_status hold_remote(struct target *target, struct grapnel_error *error)
{
    struct remote_target *remote = (struct remote_target *)target;
    struct stub *stub = &remote->stub;
    if (remote->is_listed)
        return GRAPNEL_OK;
    target->modules.count = 0;
    target_forget(target);
    TRY(stub_list_threads(stub, error));
    if (!stub->threads.count)
        return FAIL(error, GRAPNEL_NOT_FOUND, "the stub at ", stub->link.address, " has no process\n",
                    "start gdbserver with a program, or with --attach");
    target->pid = stub->stop_pid ? stub->stop_pid : stub->threads.items[0].tid;
    VECTOR_FOR_EACH (listed, &stub->threads)
        if ((!stub->stop_pid || listed->pid == stub->stop_pid) && !add_thread(target, listed))
            return FAIL_NO_MEMORY(error);
    const char *reply = NULL;
    stub_request(stub, &reply, NULL, "vFile:setfs:0");
    if (!note_failure(target))
        TRY(list_modules(target, error));
    note_failure(target);
    remote->is_listed = true;
    return GRAPNEL_OK;
}

static enum grapnel_status run_remote(struct target *target, struct grapnel_error *error)
{
    ((struct remote_target *)target)->is_listed = false;
    return stub_run(stub_of(target), error);
}

static enum grapnel_status walk_remote(struct target *target, struct target_thread *threads, size_t count,
                                       struct grapnel_error *error)
{
    for (struct target_thread *thread = threads; thread < threads + count; thread++) {
        TRY(target_walk_from(target, thread, &target->memory, NULL, error));
        const char *failure = thread->stack->stopped_because ? note_failure(target) : NULL;
        if (failure) {
            thread->unreadable_because = failure;
            TRY(target_walk_from(target, thread, &target->memory, NULL, error));
        }
    }
    return GRAPNEL_OK;
}

enum grapnel_status remote_target_open(const struct target_options *options, struct stub *stub, struct target **target,
                                       struct grapnel_error *error)
{
    static const struct target_operations operations = {.read = read_remote,
                                                        .close = close_remote,
                                                        .hold = hold_remote,
                                                        .run = run_remote,
                                                        .walk = walk_remote,
                                                        .open_module = user_open_module};
    struct remote_target *remote = target_create(sizeof *remote, &operations, options);
    if (!remote) {
        stub_close(stub, !options->keeps_stopped);
        return FAIL_NO_MEMORY(error);
    }
    *target = &remote->user.target;
    remote->stub = *stub;
    remote->user.fetch = fetch_file;
    remote->user.target.cpu = stub->cpu;
    return hold_remote(*target, error);
}
