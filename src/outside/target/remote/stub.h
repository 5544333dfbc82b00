/* A client of the gdb remote protocol, in all-stop mode: for gdbserver, and for QEMU's stub. Every wait is bounded.
 * Once the stub has hung or dropped the connection, each call fails at once with that reason. */
#pragma once

#include "outside/target/remote/link.h"
#include "outside/target/target.h"

/* The protocol has gdb's own numbers for signals. */
enum {
    GDB_SIGINT = 2,
    GDB_SIGTRAP = 5
};

struct stub_register {
    const char *name;
    unsigned number;
    size_t offset, size; /* in the bytes of a `g` reply */
};

struct stub_thread {
    const char *id;   /* as the protocol spells it */
    int pid, tid;     /* pid is 0 if the stub gives none */
    const char *name; /* may be NULL */
};

struct stub {
    struct link link;
    const char *features; /* the reply to qSupported */
    size_t packet_size;
    const struct cpu *cpu;
    VECTOR(struct stub_register) registers; /* from its target description */
    VECTOR(struct stub_thread) threads;     /* from stub_list_threads */
    int stop_signal, stop_pid, stop_tid;    /* from the last stop; the signal has Linux's number */
    unsigned signal_to_pass;                /* in gdb's numbers */
    bool announced_stop;                    /* unasked, when we connected: QEMU 7 does, if the guest was running */
    bool is_machine;                        /* QEMU's system emulator */
    struct arena arena, thread_arena;
};

/* Connects to HOST:PORT or a Unix socket, which stops the target, and reads its description. Borrows `address`. Close
 * the stub also after a failure. It may be moved. */
enum grapnel_status stub_open(struct stub *stub, const char *address, int interrupt_fd, struct grapnel_error *error);
/* The same on a socket that is connected already, which it takes. */
enum grapnel_status stub_adopt(struct stub *stub, int fd, const char *address, int interrupt_fd,
                               struct grapnel_error *error);
/* Lets the target go if `resumes`, even after an interruption, and hangs up. */
void stub_close(struct stub *stub, bool resumes);

/* Sends any packet. The reply is decoded and terminated, and lasts until the next request. "" means "not supported". */
__attribute__((format(printf, 4, 5))) enum grapnel_status
stub_request(struct stub *stub, const char **reply, struct grapnel_error *error, const char *format, ...);
/* Whether qSupported gave "NAME+". */
bool stub_supports(const struct stub *stub, const char *name);
/* The whole of a qXfer object, terminated, to be freed. GRAPNEL_UNSUPPORTED if the stub has none. */
enum grapnel_status stub_transfer(struct stub *stub, const char *object, const char *annex, char **data, size_t *size,
                                  struct grapnel_error *error);

/* How many bytes the digits at `text` gave. */
size_t stub_decode_hex(const char *text, void *into, size_t capacity);

/* Through the thread that was selected last. How many bytes it could read, from the first. A large read keeps several
 * requests in flight where the stub allows. */
size_t stub_read(struct stub *stub, uint64_t address, void *into, size_t size);

enum grapnel_status stub_list_threads(struct stub *stub, struct grapnel_error *error);
/* Selects it, and fills `registers` and `other_registers`: those of up to 64 bits, such as cs and cr3, in `arena`. */
enum grapnel_status stub_read_registers(struct stub *stub, const struct stub_thread *from, struct arena *arena,
                                        struct target_thread *thread, struct grapnel_error *error);
/* NULL if its description has none of that name. Only a machine's stub has "cr3". */
const struct stub_register *stub_register_named(const struct stub *stub, const char *name);

/* 0 for a signal that is no reason to stop. */
int stub_linux_signal(unsigned number);
/* Takes note of a stop reply. Fails if it says that the target has ended. */
enum grapnel_status stub_note_stop(struct stub *stub, const char *reply, struct grapnel_error *error);
/* Lets it run until the interrupt descriptor is readable, and stops it; or until it stops by itself. */
enum grapnel_status stub_run(struct stub *stub, struct grapnel_error *error);
