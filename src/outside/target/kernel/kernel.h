/* The x86-64 Linux kernel as a target, whose threads are its CPUs and, for `lists_tasks`, its tasks. The functions that
 * open one set `*target` as those of kinds.h do. They move the core or the stub out, also on failure: do not close it.
 */
#pragma once

#include "outside/target/core/core_file.h"
#include "outside/target/remote/stub.h"

bool kernel_is_core(const struct core_file *core);
enum grapnel_status kernel_open_core(const struct target_options *options, struct core_file *core,
                                     struct target **target, struct grapnel_error *error);

/* Whether the file is kdump-compressed, and so no ELF file. */
bool kernel_is_kdump(const char *path);
enum grapnel_status kernel_open_kdump(const struct target_options *options, struct target **target,
                                      struct grapnel_error *error);

bool kernel_is_stub(const struct stub *stub);
enum grapnel_status kernel_open_stub(const struct target_options *options, struct stub *stub, struct target **target,
                                     struct grapnel_error *error);
