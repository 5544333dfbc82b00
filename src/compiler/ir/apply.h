/* Finds the sites of the IR rules in a module, and inserts their calls. */
#pragma once

#include "compiler/pass/job.h"

enum grapnel_status ir_apply_rules(struct job *job);
