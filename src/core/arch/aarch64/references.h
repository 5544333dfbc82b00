/* For pointer_uses.c. */
#pragma once

#include "core/arch/references.h"

/* As code_confirms_reference, but not by a guess at the cases of a switch. */
bool a64_is_sure_of_reference(struct cursor function, const struct code_reference *reference);
