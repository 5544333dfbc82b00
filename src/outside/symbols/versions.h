/* The versions of a file's dynamic symbols. */
#pragma once

#include "outside/symbols/elf_file.h"

/* Whether the symbol is there only for programs that were linked against an older version of the file. */
bool symbol_is_old_version(const struct elf_file *file, const char *name, uint64_t address);
