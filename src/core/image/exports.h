/* Finds a symbol that a loaded image defines, without dlsym. Signal-safe. */
#pragma once

#include "core/image/image.h"

/* `version` NULL means the default one. The symbol's value still lacks the image's bias. */
bool image_find_export(const struct image *image, const char *name, const char *version, Elf64_Sym *symbol);
