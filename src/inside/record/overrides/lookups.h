/* Keeps the library's ways to an original clear of the patch on it, which would lead back to the library: dlsym, dlvsym
 * and its own imports. Also tells the command of other modules' look-ups. */
#pragma once

#include <grapnel/error.h>

enum grapnel_status lookups_start(struct grapnel_error *error);

/* After each new patch: for a library that imports an original under another name, as `__libc_malloc`. */
void lookups_redirect_imports(void);
