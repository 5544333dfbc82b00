/* Reads a stub's target description: its CPU, and where each register lies in a `g` reply. */
#pragma once

#include "outside/target/remote/stub.h"

enum grapnel_status description_read(struct stub *stub, struct grapnel_error *error);
