/* The pool of return stubs, and what keeps the program from noticing them. */
#pragma once

#include "inside/record/calls/module_ranges.h"

/* A virtual machine's code that lies in a module. What it calls keeps its return address. */
extern struct module_ranges managed_code;

enum grapnel_status returns_start(struct grapnel_error *error);
