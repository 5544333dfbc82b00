#include "outside/target/remote/link.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "outside/support/files.h"
#include "outside/target/remote/connect.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    INPUT_SIZE = 64 << 10,
    MAX_PACKET = 1 << 20,
    INTERRUPTED_PATIENCE_MS = 500,
    ESCAPE_MASK = 0x20,
    REPEAT_BASE = 29, /* a count of repeats is sent as a printable character */
};

static const char dropped[] = "closed the connection\ncheck that it is still running, and connect again";

enum grapnel_status link_open(struct link *link, int fd, const char *address, int interrupt_fd,
                              struct grapnel_error *error)
{
    *link = (struct link){.address = address, .fd = fd, .interrupt_fd = interrupt_fd, .acknowledges = true};
    link->input = malloc(INPUT_SIZE);
    return link->input ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

static enum grapnel_status link_status(const struct link *link, struct grapnel_error *error)
{
    if (link->failure.status && error)
        *error = link->failure;
    return link->failure.status;
}

enum grapnel_status link_fail(struct link *link, const char *problem, struct grapnel_error *error)
{
    if (!link->failure.status)
        (void)FAIL(&link->failure, GRAPNEL_SYSTEM_ERROR, "the stub at ", link->address, " ", problem);
    return link_status(link, error);
}

/* An acknowledgement waits for the next request, so that both go in one write. */
static bool send_parts(struct link *link, const char *before, const char *text, const char *after)
{
    struct iovec parts[] = {{"+", link->owes_acknowledgement},
                            {(char *)before, strlen(before)},
                            {(char *)text, strlen(text)},
                            {(char *)after, strlen(after)}};
    size_t size = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len + parts[3].iov_len;
    link->owes_acknowledgement = false;
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = LENGTH_OF(parts)};
    return !size || TEMP_FAILURE_RETRY(sendmsg(link->fd, &message, MSG_NOSIGNAL)) == (ssize_t)size;
}

static bool send_packet(struct link *link, const char *text)
{
    uint8_t sum = 0;
    for (const char *at = text; *at; at++)
        sum += (uint8_t)*at;
    char end[sizeof "#00"];
    snprintf(end, sizeof end, "#%02x", sum);
    return send_parts(link, "$", text, end);
}

void link_close(struct link *link)
{
    if (!link->address)
        return;
    if (link->fd >= 0)
        send_parts(link, "", "", "");
    close_at(&link->fd);
    free(link->input);
    free(link->packet.items);
    *link = (struct link){.fd = -1};
}

static bool is_interrupted(struct link *link)
{
    struct pollfd interrupt = {.fd = link->interrupt_fd, .events = POLLIN};
    bool is_readable = link->interrupt_fd >= 0 && poll(&interrupt, 1, 0) > 0;
    link->is_interruption_spent &= is_readable;
    return is_readable && !link->is_interruption_spent;
}

enum grapnel_status link_send(struct link *link, const char *text, struct grapnel_error *error)
{
    TRY(link_status(link, error));
    if (is_interrupted(link))
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "interrupted");
    return send_packet(link, text) ? GRAPNEL_OK : link_fail(link, dropped, error);
}

enum grapnel_status link_send_break(struct link *link, struct grapnel_error *error)
{
    return send_parts(link, "\x03", "", "") ? GRAPNEL_OK : link_fail(link, dropped, error);
}

void link_send_last_words(struct link *link, const char *text)
{
    if (link->fd >= 0)
        send_packet(link, text);
}

enum waited {
    WAITED_IN_VAIN,
    WAITED_FOR_INPUT,
    WAITED_FOR_INTERRUPTION
};

static enum waited wait_for_input(struct link *link, int interrupt_fd, int milliseconds)
{
    send_parts(link, "", "", "");
    struct pollfd inputs[] = {{.fd = link->fd, .events = POLLIN}, {.fd = interrupt_fd, .events = POLLIN}};
    poll(inputs, LENGTH_OF(inputs), milliseconds);
    return inputs[0].revents ? WAITED_FOR_INPUT : inputs[1].revents ? WAITED_FOR_INTERRUPTION : WAITED_IN_VAIN;
}

static void fill_input(struct link *link)
{
    ssize_t count = TEMP_FAILURE_RETRY(recv(link->fd, link->input, INPUT_SIZE, 0));
    link->input_at = 0;
    link->input_end = count > 0 ? (size_t)count : 0;
    if (count <= 0)
        link_fail(link, dropped, NULL);
}

static void refill(struct link *link, uint64_t *deadline)
{
    int interrupt_fd = link->is_interruption_spent ? -1 : link->interrupt_fd;
    for (uint64_t now; (now = system_milliseconds()) < *deadline;) {
        enum waited waited = wait_for_input(link, interrupt_fd, (int)(*deadline - now));
        if (waited == WAITED_FOR_INPUT) {
            fill_input(link);
            return;
        }
        if (waited == WAITED_FOR_INTERRUPTION) {
            interrupt_fd = -1;
            *deadline = LESSER(*deadline, system_milliseconds() + INTERRUPTED_PATIENCE_MS);
        }
    }
    link_fail(link, "does not answer\ncheck that it is a gdb stub, and that no other debugger is connected to it",
              NULL);
}

/* '#', which ends a packet, once the link has failed. */
static inline char next_byte(struct link *link, uint64_t *deadline)
{
    if (UNLIKELY(link->input_at == link->input_end) && !link->failure.status)
        refill(link, deadline);
    return (char)(link->input_at < link->input_end ? link->input[link->input_at++] : '#');
}

/* After its '$'. False if it is damaged or too long. */
static bool read_packet(struct link *link, uint64_t *deadline)
{
    uint8_t sum = 0;
    link->packet.count = 0;
    for (char byte; (byte = next_byte(link, deadline)) != '#';) {
        int count = 1;
        sum += (uint8_t)byte;
        if (byte == '}' || (byte == '*' && link->packet.count)) {
            char operand = next_byte(link, deadline);
            sum += (uint8_t)operand;
            count = byte == '*' ? (uint8_t)operand - REPEAT_BASE : 1;
            byte = (char)(byte == '*' ? link->packet.items[link->packet.count - 1] : operand ^ ESCAPE_MASK);
        }
        while (count-- > 0)
            if (link->packet.count == MAX_PACKET || !VECTOR_ADD(&link->packet, byte))
                return false;
    }
    char digits[3] = {next_byte(link, deadline)};
    digits[1] = next_byte(link, deadline);
    if (strtoul(digits, NULL, 16) != sum || !VECTOR_ADD(&link->packet, '\0'))
        return false;
    link->packet.count--;
    return true;
}

enum grapnel_status link_receive_kind(struct link *link, enum link_kind kind, struct grapnel_error *error)
{
    uint64_t deadline = system_milliseconds() + STUB_PATIENCE_MS;
    while (!link->failure.status && next_byte(link, &deadline) != (char)kind)
        continue;
    /* A socket does not damage bytes, so asking again would not help. */
    if (link->failure.status || !read_packet(link, &deadline))
        return link_fail(link, "sent a damaged packet\ncheck that it is a gdb stub", error);
    link->owes_acknowledgement = link->acknowledges && kind == LINK_PACKET;
    return link_status(link, error);
}

enum grapnel_status link_receive(struct link *link, struct grapnel_error *error)
{
    return link_receive_kind(link, LINK_PACKET, error);
}

bool link_await(struct link *link, enum link_kind kind)
{
    while (!link->failure.status) {
        if (memchr(link->input + link->input_at, (int)kind, link->input_end - link->input_at))
            break;
        enum waited waited = wait_for_input(link, link->interrupt_fd, -1);
        if (waited == WAITED_FOR_INTERRUPTION)
            return false;
        if (waited == WAITED_FOR_INPUT)
            fill_input(link);
    }
    return true;
}
