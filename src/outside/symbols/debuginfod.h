/* Fetches debug files from the servers in DEBUGINFOD_URLS. With its HTTP and TLS libraries, libdebuginfod would add
 * several milliseconds to every start, so it is loaded only here, and only if that variable is set. */
#pragma once

#include "outside/symbols/elf_file.h"
#include "outside/symbols/warnings.h"

/* The path of the file in libdebuginfod's cache, to be freed; or NULL. The caller checks that it is the right one. */
char *debuginfod_fetch(const struct build_id *build_id, struct warnings *warnings);
