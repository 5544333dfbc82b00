/* A machine from QEMU's gdb stub. It reads physical memory, because under page-table isolation a CPU in user mode does
 * not see the kernel. */
#include "core/base/error.h"
#include "outside/target/kernel/kernel.h"
#include "outside/target/kernel/machine.h"
#include "outside/target/registers.h"

#define VIRTUAL_MODE "Qqemu.PhyMemMode:0"
#define PHYSICAL_MODE "Qqemu.PhyMemMode:1"
#define ASK_VERSION "qRcmd,696e666f2076657273696f6e" /* "info version", for QEMU's monitor */

enum {
    FIRST_SILENT_QEMU = 8,
    MAX_MONITOR_REPLIES = 16
};

struct guest {
    struct machine machine;
    struct stub stub;
    int interrupt_fd; /* heeded only while opening and running: a read that it cut short would pass for damage */
    bool resumes;
    bool has_changed_mode; /* QEMU would keep it for the next debugger */
};

bool kernel_is_stub(const struct stub *stub)
{
    return stub_register_named(stub, "cr3") != NULL;
}

static bool read_physical(struct machine *machine, uint64_t physical, void *into, size_t size)
{
    struct guest *guest = (struct guest *)machine;
    bool is_whole = stub_read(&guest->stub, physical, into, size) == size;
    machine->trouble = guest->stub.link.failure;
    return is_whole;
}

static enum grapnel_status read_cpus(struct guest *guest, struct grapnel_error *error)
{
    struct machine *machine = &guest->machine;
    machine->cpus.count = 0;
    arena_free(&machine->arena);
    TRY(stub_list_threads(&guest->stub, error));
    VECTOR_FOR_EACH (thread, &guest->stub.threads) {
        struct machine_cpu cpu = {0};
        TRY(stub_read_registers(&guest->stub, thread, &machine->arena, &cpu.thread, error));
        uint64_t cr3 = 0;
        uint64_t cr4 = 0;
        if (registers_other(&cpu.thread, "cr3", &cr3) && registers_other(&cpu.thread, "cr4", &cr4))
            cpu.root = page_root_from(cr3, cr4);
        if (!VECTOR_ADD(&machine->cpus, cpu))
            return FAIL_NO_MEMORY(error);
    }
    return GRAPNEL_OK;
}

static enum grapnel_status run(struct machine *machine, struct grapnel_error *error)
{
    struct guest *guest = (struct guest *)machine;
    guest->stub.link.interrupt_fd = guest->interrupt_fd;
    enum grapnel_status status = stub_run(&guest->stub, error);
    guest->stub.link.interrupt_fd = -1;
    TRY(status);
    return read_cpus(guest, error);
}

static void close_guest(struct machine *machine)
{
    struct guest *guest = (struct guest *)machine;
    const char *reply = NULL;
    guest->stub.link.interrupt_fd = -1;
    if (guest->has_changed_mode && stub_request(&guest->stub, &reply, NULL, VIRTUAL_MODE) != GRAPNEL_OK)
        link_send_last_words(&guest->stub.link, VIRTUAL_MODE);
    stub_close(&guest->stub, guest->resumes);
}

/* Connecting stops the guest. QEMU 7 announces that, so there silence means that the guest was paused already. Later
 * releases never announce it, and a guest is then taken to have been running. */
static enum grapnel_status note_if_paused(struct guest *guest, struct grapnel_error *error)
{
    struct stub *stub = &guest->stub;
    if (stub->announced_stop)
        return GRAPNEL_OK;
    const char *reply = NULL;
    char version[16] = "";
    TRY(stub_request(stub, &reply, error, ASK_VERSION));
    stub_decode_hex(reply + (reply[0] == 'O'), version, sizeof version - 1);
    for (int i = 0; i < MAX_MONITOR_REPLIES && reply[0] == 'O' && strcmp(reply, "OK") != 0; i++) {
        TRY(link_receive(&stub->link, error));
        reply = stub->link.packet.items;
    }
    long major = strtol(version, NULL, 10);
    guest->resumes &= major <= 0 || major >= FIRST_SILENT_QEMU;
    return GRAPNEL_OK;
}

static enum grapnel_status prepare(struct guest *guest, struct grapnel_error *error)
{
    const char *reply = NULL;
    if (guest->stub.cpu->elf_machine != EM_X86_64)
        return FAIL(error, GRAPNEL_UNSUPPORTED, guest->machine.name, " is the stub of a machine that is not x86-64\n",
                    "only x86-64 kernels are supported");
    TRY(note_if_paused(guest, error));
    guest->has_changed_mode = true;
    TRY(stub_request(&guest->stub, &reply, error, PHYSICAL_MODE));
    if (strcmp(reply, "OK") != 0)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "the stub at ", guest->machine.name, " cannot read physical memory\n",
                    "use QEMU 4.1 or later, or give a dump with --core");
    return read_cpus(guest, error);
}

enum grapnel_status kernel_open_stub(const struct target_options *options, struct stub *stub, struct target **target,
                                     struct grapnel_error *error)
{
    struct guest *guest = malloc(sizeof *guest);
    if (!guest) {
        stub_close(stub, !options->keeps_stopped);
        return FAIL_NO_MEMORY(error);
    }
    *guest = (struct guest){
        .machine = {.read = read_physical, .close = close_guest, .run = run, .name = options->remote},
        .stub = *stub,
        .interrupt_fd = options->interrupt_fd,
        .resumes = !options->keeps_stopped,
    };
    enum grapnel_status status = prepare(guest, error);
    if (status != GRAPNEL_OK) {
        machine_free(&guest->machine);
        return status;
    }
    TRY(kernel_open(options, &guest->machine, target, error));
    guest->stub.link.interrupt_fd = -1;
    return GRAPNEL_OK;
}
