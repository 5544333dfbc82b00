/* Spells a function's parameter types, as C declares them. */
#pragma once

#include "core/base/text.h"
#include "outside/symbols/dwarf/unit.h"

/* Adds "(int, const char *)" to `text`. False if they are not known, as for assembly. */
bool parameters_spell(const struct die *function, struct text *text);
