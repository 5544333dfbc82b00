/* Writes the assembly for one site, with call frame information that holds at each of its instructions. */
#pragma once

#include "compiler/machine/frames.h"
#include "core/base/text.h"

enum {
    LONGEST_SITE_CODE = 2048
};

struct site_code {
    const char *keeper, *record;
    const struct frames *frames;
    const struct frame *frame;              /* NULL if the function has no call frame information */
    const struct machine_instruction *next; /* what follows the site */
};

void site_code_write(const struct site_code *code, struct text *text);
