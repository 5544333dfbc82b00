/* What the dynamic loader does in its own way on each CPU, for the host's. */
#pragma once

#include "core/base/cursor.h"

/* Calls an IFUNC's resolver, with the arguments that it expects. */
uintptr_t loader_resolve_ifunc(uintptr_t resolver);

/* PROT_EXEC, and what else the loader gives the code of a module with this note of GNU properties. */
int loader_code_protection(struct cursor properties);
