/* The packets of the gdb remote protocol on a socket: framing, checksums, acknowledgements, escapes and repeats. */
#pragma once

#include "outside/support/vector.h"

#include <grapnel/error.h>

#include <stdint.h>

struct link {
    const char *address;
    int fd;
    int interrupt_fd; /* while it is readable, link_send refuses; or -1 */
    bool acknowledges;
    struct grapnel_error failure; /* once it has one, the link is dead */
    VECTOR(char) packet;          /* the last one received; terminated, which `count` leaves out */
    size_t input_at, input_end;
    char *input;
};

/* To HOST:PORT or a Unix socket. Close it also after a failure. */
enum grapnel_status link_connect(struct link *link, const char *address, int interrupt_fd, struct grapnel_error *error);
void link_close(struct link *link);

enum grapnel_status link_send(struct link *link, const char *text, struct grapnel_error *error);
/* Asks a running target to stop. */
enum grapnel_status link_send_break(struct link *link, struct grapnel_error *error);
/* Waits a few seconds at most. */
enum grapnel_status link_receive(struct link *link, struct grapnel_error *error);
/* Waits for as long as it takes. False if the interrupt descriptor became readable before the stub spoke. */
bool link_await(struct link *link);
