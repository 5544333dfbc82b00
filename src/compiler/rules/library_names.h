/* Undoes the renaming that glibc's headers do. */
#pragma once

#include "outside/support/arena.h"

/* `symbol` itself if it is no such name. */
const char *library_name(struct arena *arena, const char *symbol);
