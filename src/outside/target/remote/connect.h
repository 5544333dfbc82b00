/* Opens the socket of a stub. */
#pragma once

#include <grapnel/error.h>

enum {
    STUB_PATIENCE_MS = 5000
};

/* `address` is HOST:PORT, [IPV6]:PORT, :PORT on this machine, or the path of a Unix socket. */
enum grapnel_status connect_to_stub(const char *address, int *fd, struct grapnel_error *error);
