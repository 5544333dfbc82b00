/* Finds the sites of the machine rules while the compiler generates code, and inserts their calls. */
#pragma once

#include "compiler/pass/job.h"

/* Checks the job's machine rules, if any, and leaves them in the module for its code generator. */
enum grapnel_status machine_schedule_rules(struct job *job);
