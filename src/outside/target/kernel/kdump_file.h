/* What libkdumpfile 0.5 does not read of a kdump-compressed file: its flattened form, and QEMU's notes. */
#pragma once

#include "outside/target/kernel/machine.h"

enum kdump_form {
    KDUMP_FORM_NONE,
    KDUMP_FORM_PLAIN,
    KDUMP_FORM_FLATTENED, /* as it is written to a pipe, and by QEMU */
};

enum kdump_form kdump_file_form(int fd);
/* Reads the notes into `machine`. A flattened `*fd` is first replaced by a temporary file in the plain form. */
enum grapnel_status kdump_file_prepare(int *fd, struct machine *machine, struct grapnel_error *error);
