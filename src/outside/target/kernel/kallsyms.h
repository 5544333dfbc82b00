/* Finds and decodes the kernel's compressed table of its own symbols, with no symbol to say where it is. */
#pragma once

#include "core/base/memory.h"
#include "outside/target/kernel/symbol_list.h"

/* Searches from `start`, a page boundary, to `end` or the first page that cannot be read. On success `list` holds the
 * symbols in order of address; otherwise it is left empty. */
bool kallsyms_find(struct memory *memory, uint64_t start, uint64_t end, struct symbol_list *list);
