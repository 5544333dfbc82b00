/* The hook engine: installs and removes whole groups. A process may hold several copies of this code, in the agent, in
 * libgrapnel.so and linked statically. Two would undo each other's patches, so all use the first that was used. */
#pragma once

#include "inside/hook/loads.h"

#include <grapnel/hook.h>

#include <stdatomic.h>
#include <stdint.h>

/* Copies from different releases meet through this, so it may only grow. */
struct engine {
    size_t size;
    _Atomic uint32_t is_in_use;
    __typeof__(grapnel_hook_install) *install;
    __typeof__(grapnel_hook_remove) *remove;
    __typeof__(grapnel_hook_coverage) *coverage;
};

/* This copy's. Its functions take the lock themselves. */
extern struct engine own_engine;

/* For the agent, whose copy is the one in use. The observer runs without the engine's lock. */
enum grapnel_status engine_observe_loads(load_observer *observer, struct grapnel_error *error);
