/* Cores as systemd keeps them. zstd cannot seek, so one is unpacked into a sparse file that has no name. */
#pragma once

#include <grapnel/error.h>

/* Replaces `*fd` if it is compressed. Of a damaged stream, the result is what came before the damage. */
enum grapnel_status unpack_if_compressed(int *fd, const char *path, struct grapnel_error *error);
