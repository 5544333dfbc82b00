/* The kinds of target that open.c chooses among. Each sets `*target` as soon as there is one, for the caller to close
 * also after a failure. Those that are given a core or a stub move it out. */
#pragma once

#include "outside/target/core/core_file.h"
#include "outside/target/remote/stub.h"

enum grapnel_status process_target_open(const struct target_options *options, struct target **target,
                                        struct grapnel_error *error);
enum grapnel_status core_target_open(const struct target_options *options, struct core_file *core,
                                     struct target **target, struct grapnel_error *error);
enum grapnel_status remote_target_open(const struct target_options *options, struct stub *stub, struct target **target,
                                       struct grapnel_error *error);
enum grapnel_status file_target_open(const struct target_options *options, struct target **target,
                                     struct grapnel_error *error);
