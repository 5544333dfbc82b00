/* A stub's threads: which there are, their registers, and which one stopped. */
#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/target/registers.h"
#include "outside/target/remote/stub.h"
#include "outside/target/remote/xml.h"

#include <signal.h>

enum {
    MAX_THREADS = 1 << 18,
    MAX_NAMED_REGISTERS = 128,
    MAX_ID = 40
};

/* "pPID.TID" or "TID", in hex. */
static void parse_id(const char *id, int *pid, int *tid)
{
    char *dot = NULL;
    *pid = id[0] == 'p' ? (int)strtoul(id + 1, &dot, 16) : 0;
    *tid = (int)strtoul(dot ? dot + (*dot == '.') : id, NULL, 16);
}

static bool add_thread(struct stub *stub, const char *id, const char *name)
{
    size_t length = LESSER(strspn(id, "p.0123456789abcdefABCDEF"), (size_t)MAX_ID);
    struct stub_thread thread = {.id = arena_string(&stub->thread_arena, id, length), .name = name};
    parse_id(id, &thread.pid, &thread.tid);
    return thread.id && stub->threads.count < MAX_THREADS && VECTOR_ADD(&stub->threads, thread);
}

static enum grapnel_status list_with_names(struct stub *stub, struct grapnel_error *error)
{
    AUTO_FREE char *document = NULL;
    size_t size = 0;
    TRY(stub_transfer(stub, "threads", "", &document, &size, error));
    const char *text = document;
    for (struct xml_tag tag; xml_next_tag(&text, &tag);) {
        const char *id = xml_tag_is(tag, "thread") ? xml_attribute(tag, "id", &stub->thread_arena) : NULL;
        if (id && !add_thread(stub, id, xml_attribute(tag, "name", &stub->thread_arena)))
            return FAIL_NO_MEMORY(error);
    }
    return GRAPNEL_OK;
}

enum grapnel_status stub_list_threads(struct stub *stub, struct grapnel_error *error)
{
    stub->threads.count = 0;
    arena_free(&stub->thread_arena);
    if (stub_supports(stub, "qXfer:threads:read"))
        return list_with_names(stub, error);
    const char *reply = "m";
    for (char which = 'f'; reply[0] == 'm'; which = 's') {
        TRY(stub_request(stub, &reply, error, "q%cThreadInfo", which));
        for (const char *at = reply[0] == 'm' ? reply : NULL; at; at = strchr(at + 1, ','))
            if (!add_thread(stub, at + 1, NULL))
                return link_fail(&stub->link, "lists threads without end\ncheck that it is a gdb stub", error);
    }
    return GRAPNEL_OK;
}

static enum grapnel_status stub_select(struct stub *stub, const struct stub_thread *thread, struct grapnel_error *error)
{
    const char *reply = NULL;
    TRY(stub_request(stub, &reply, error, "Hg%s", thread->id));
    return reply[0] == 'E' ? FAIL(error, GRAPNEL_NOT_FOUND, "the stub has lost thread ", thread->id) : GRAPNEL_OK;
}

enum grapnel_status stub_read_registers(struct stub *stub, const struct stub_thread *from, struct arena *arena,
                                        struct target_thread *thread, struct grapnel_error *error)
{
    const char *reply = NULL;
    TRY(stub_select(stub, from, error));
    TRY(stub_request(stub, &reply, error, "g"));
    struct named_register named[MAX_NAMED_REGISTERS + 1] = {0};
    size_t count = 0;
    VECTOR_FOR_EACH (known, &stub->registers) {
        uint64_t value = 0;
        bool is_there = known->size <= sizeof value && 2 * (known->offset + known->size) <= stub->link.packet.count;
        if (is_there && count < MAX_NAMED_REGISTERS &&
            stub_decode_hex(reply + 2 * known->offset, &value, known->size) == known->size)
            named[count++] = (struct named_register){known->name, value};
    }
    registers_from_named(stub->cpu, named, arena, thread);
    if (!registers_know(&thread->registers, stub->cpu->sp))
        return FAIL(error, GRAPNEL_NOT_FOUND, "the stub gives no registers for thread ", from->id);
    return GRAPNEL_OK;
}

int stub_linux_signal(unsigned number)
{
    static const uint8_t signals[] = {[GDB_SIGINT] = SIGINT, [4] = SIGILL,  [GDB_SIGTRAP] = SIGTRAP, [6] = SIGABRT,
                                      [8] = SIGFPE,          [10] = SIGBUS, [11] = SIGSEGV,          [12] = SIGSYS};
    return number < LENGTH_OF(signals) ? signals[number] : 0;
}

enum grapnel_status stub_note_stop(struct stub *stub, const char *reply, struct grapnel_error *error)
{
    if (reply[0] == 'W' || reply[0] == 'X')
        return link_fail(&stub->link, "has no program: it has ended\nstart it again under the stub", error);
    uint8_t number = 0;
    if ((reply[0] == 'T' || reply[0] == 'S') && stub_decode_hex(reply + 1, &number, 1)) {
        stub->stop_signal = stub_linux_signal(number);
        stub->signal_to_pass = number == GDB_SIGINT || number == GDB_SIGTRAP ? 0 : number;
    }
    const char *thread = strstr(reply, "thread:");
    if (thread)
        parse_id(thread + strlen("thread:"), &stub->stop_pid, &stub->stop_tid);
    return GRAPNEL_OK;
}
