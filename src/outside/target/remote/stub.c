/* A stub's greeting and farewell, its requests, and its memory. */
#include "outside/target/remote/stub.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/target/remote/connect.h"
#include "outside/target/remote/description.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_REQUEST = 8192,
    LEAST_PACKET = 256,
    MOST_PACKET = 256 << 10,
    MAX_TRANSFER = 64 << 20,
    MAX_TRANSFER_MS = 30000,
    MAX_UNASKED_REPLIES = 64,
    READS_IN_FLIGHT = 32,
};

enum grapnel_status stub_request(struct stub *stub, const char **reply, struct grapnel_error *error, const char *format,
                                 ...)
{
    char request[MAX_REQUEST];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    *reply = "";
    TRY(link_send(&stub->link, request, error));
    TRY(link_receive(&stub->link, error));
    *reply = stub->link.packet.items;
    return GRAPNEL_OK;
}

/* What follows the feature's name, or NULL. */
static const char *feature(const struct stub *stub, const char *name)
{
    for (const char *at = stub->features; at; at = (at = strchr(at, ';')) ? at + 1 : NULL)
        if (text_after(at, name))
            return text_after(at, name);
    return NULL;
}

bool stub_supports(const struct stub *stub, const char *name)
{
    const char *after = feature(stub, name);
    return after && *after == '+';
}

static enum grapnel_status negotiate(struct stub *stub, struct grapnel_error *error)
{
    const char *reply = NULL;
    TRY(stub_request(stub, &reply, error, "qSupported:multiprocess+;xmlRegisters=i386"));
    for (int i = 0; i < MAX_UNASKED_REPLIES && (reply[0] == 'T' || reply[0] == 'S'); i++) {
        stub->announced_stop = true;
        TRY(link_receive(&stub->link, error));
        reply = stub->link.packet.items;
    }
    stub->features = arena_string(&stub->arena, reply, MAX_REQUEST);
    const char *size = feature(stub, "PacketSize=");
    stub->packet_size = size ? strtoul(size, NULL, 16) : 0;
    stub->packet_size = LESSER(GREATER(stub->packet_size, (size_t)LEAST_PACKET), (size_t)MOST_PACKET);
    if (stub_supports(stub, "QStartNoAckMode")) {
        TRY(stub_request(stub, &reply, error, "QStartNoAckMode"));
        stub->link.acknowledges = strcmp(reply, "OK") != 0;
    }
    TRY(stub_request(stub, &reply, error, "qqemu.Supported"));
    stub->is_machine = strstr(reply, "PhyMemMode");
    return GRAPNEL_OK;
}

enum grapnel_status stub_open(struct stub *stub, const char *address, int interrupt_fd, struct grapnel_error *error)
{
    *stub = (struct stub){0};
    int fd = -1;
    TRY(connect_to_stub(address, &fd, error));
    return stub_adopt(stub, fd, address, interrupt_fd, error);
}

enum grapnel_status stub_adopt(struct stub *stub, int fd, const char *address, int interrupt_fd,
                               struct grapnel_error *error)
{
    *stub = (struct stub){0};
    TRY(link_open(&stub->link, fd, address, interrupt_fd, error));
    TRY(negotiate(stub, error));
    const char *reply = NULL;
    TRY(stub_request(stub, &reply, error, "?"));
    TRY(stub_note_stop(stub, reply, error));
    return description_read(stub, error);
}

/* QEMU stops the guest when it accepts a connection, even one that we gave up on long ago. So it is told to let go in
 * any case, in the form that it takes whether or not it has agreed to name processes. */
static void detach(struct stub *stub)
{
    char request[32] = "D";
    if (stub->stop_pid || !stub->stop_tid)
        snprintf(request, sizeof request, "D;%x", stub->stop_pid ? (unsigned)stub->stop_pid : 1);
    const char *reply = NULL;
    stub->link.interrupt_fd = -1;
    if (stub->link.failure.status)
        link_send_last_words(&stub->link, request);
    else
        stub_request(stub, &reply, NULL, "%s", request);
}

void stub_close(struct stub *stub, bool resumes)
{
    if (resumes && stub->link.address && stub->link.fd >= 0)
        detach(stub);
    link_close(&stub->link);
    free(stub->registers.items);
    free(stub->threads.items);
    arena_free(&stub->arena);
    arena_free(&stub->thread_arena);
    *stub = (struct stub){0};
}

enum grapnel_status stub_transfer(struct stub *stub, const char *object, const char *annex, char **data, size_t *size,
                                  struct grapnel_error *error)
{
    *data = NULL;
    *size = 0;
    uint64_t deadline = system_milliseconds() + MAX_TRANSFER_MS;
    for (const char *reply = "m"; reply[0] == 'm';) {
        TRY(stub_request(stub, &reply, error, "qXfer:%s:read:%s:%zx,%zx", object, annex, *size, stub->packet_size - 8));
        if (reply[0] != 'm' && reply[0] != 'l')
            return FAIL(error, GRAPNEL_UNSUPPORTED, "the stub at ", stub->link.address, " does not give its ", object,
                        "\n", "grapnel needs gdbserver or QEMU's stub; use gdb for this one");
        size_t count = stub->link.packet.count - 1;
        if (*size + count > MAX_TRANSFER || system_milliseconds() > deadline || (reply[0] == 'm' && !count))
            return link_fail(&stub->link, "sends without end\ncheck that it is a gdb stub", error);
        char *grown = realloc(*data, *size + count + 1);
        if (!grown)
            return FAIL_NO_MEMORY(error);
        *data = grown;
        memcpy(grown + *size, reply + 1, count + 1);
        *size += count;
    }
    return GRAPNEL_OK;
}

static int hex_digit(char digit)
{
    unsigned decimal = (unsigned)digit - '0';
    unsigned letter = ((unsigned)digit | ('a' - 'A')) - 'a';
    return decimal < 10 ? (int)decimal : letter < 6 ? (int)letter + 10 : -1;
}

size_t stub_decode_hex(const char *text, void *into, size_t capacity)
{
    size_t size = 0;
    for (int high, low; size < capacity && (high = hex_digit(text[0])) >= 0 && (low = hex_digit(text[1])) >= 0;
         text += 2)
        ((uint8_t *)into)[size++] = (uint8_t)(high << 4 | low);
    return size;
}

/* A stub fails a read as a whole, so each request stays within an aligned piece. */
static size_t piece_at(const struct stub *stub, uint64_t address, size_t left)
{
    size_t unit = SMALL_PAGE;
    while (2 * unit > stub->packet_size)
        unit /= 2;
    return LESSER(left, unit - address % unit);
}

size_t stub_read(struct stub *stub, uint64_t address, void *into, size_t size)
{
    /* Other stubs would take the next request for a missing acknowledgement. */
    size_t window = stub->is_machine || !stub->link.acknowledges ? READS_IN_FLIGHT : 1;
    size_t asked = 0;
    size_t done = 0;
    size_t in_flight = 0;
    for (bool can_ask = true, is_whole = true;; in_flight--) {
        while (can_ask && is_whole && asked < size && in_flight < window) {
            size_t piece = piece_at(stub, address + asked, size - asked);
            char request[64];
            snprintf(request, sizeof request, "m%" PRIx64 ",%zx", address + asked, piece);
            can_ask = link_send(&stub->link, request, NULL) == GRAPNEL_OK;
            in_flight += can_ask;
            asked += piece;
        }
        if (!in_flight || link_receive(&stub->link, NULL) != GRAPNEL_OK)
            return done;
        if (!is_whole)
            continue;
        const char *reply = stub->link.packet.items;
        bool is_error = stub->link.packet.count % 2; /* as in "E14" */
        size_t piece = piece_at(stub, address + done, size - done);
        size_t count = is_error ? 0 : stub_decode_hex(reply, (char *)into + done, piece);
        done += count;
        is_whole = count == piece;
    }
}
