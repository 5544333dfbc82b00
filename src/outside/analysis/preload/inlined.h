/* Finds copies of overridden functions that a compiler has put inside others. Only debug information shows them. */
#pragma once

#include "outside/analysis/preload/survey.h"

/* Adds a problem for each module that has any, and lists the modules where it could not look. */
void inlined_search(struct survey *survey);
