/* The packets of the gdb remote protocol on a socket: framing, checksums, acknowledgements, escapes and repeats. */
#pragma once

#include "outside/support/vector.h"

#include <grapnel/error.h>

#include <stdint.h>

/* The byte that one begins with. */
enum link_kind {
    LINK_PACKET = '$',
    LINK_NOTIFICATION = '%'
};

struct link {
    const char *address;
    int fd;
    int interrupt_fd;           /* while it is readable, link_send refuses; or -1 */
    bool is_interruption_spent; /* it has done its work, and counts again only after it has been drained */
    bool acknowledges, owes_acknowledgement;
    struct grapnel_error failure; /* once it has one, the link is dead */
    VECTOR(char) packet;          /* the last one received; terminated, which `count` leaves out */
    size_t input_at, input_end;
    char *input;
};

/* Takes the socket, and borrows `address` for messages. Close it also after a failure. */
enum grapnel_status link_open(struct link *link, int fd, const char *address, int interrupt_fd,
                              struct grapnel_error *error);
void link_close(struct link *link);

/* Makes the link dead, with `problem` as the reason. */
enum grapnel_status link_fail(struct link *link, const char *problem, struct grapnel_error *error);

enum grapnel_status link_send(struct link *link, const char *text, struct grapnel_error *error);
/* Asks a running target to stop. */
enum grapnel_status link_send_break(struct link *link, struct grapnel_error *error);
/* For a link that has failed, in case the stub wakes up later. */
void link_send_last_words(struct link *link, const char *text);
/* Waits a few seconds at most. */
enum grapnel_status link_receive(struct link *link, struct grapnel_error *error);
/* The same for either kind. It passes over the other. */
enum grapnel_status link_receive_kind(struct link *link, enum link_kind kind, struct grapnel_error *error);
/* Waits for as long as it takes. False if the interrupt descriptor became readable before the stub spoke. */
bool link_await(struct link *link, enum link_kind kind);
