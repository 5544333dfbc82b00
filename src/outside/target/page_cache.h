/* Makes a target's `read` a memory reader, whose views must stay valid. It asks for each page once. */
#pragma once

#include "core/base/memory.h"

/* `memory` is the member of a struct target. */
const void *page_cache_view(struct memory *memory, uint64_t address, size_t size);
