/* A quicker way to this thread's Java frames than JVM TI's: HotSpot's AsyncGetCallTrace. That may stop early without
 * saying so, and so a stack is believed only once JVM TI has given the same. Call as for java_reader.h. */
#pragma once

#include "core/image/own_module.h"
#include "inside/record/threads/java_reader.h"

void java_quick_walk_start(const struct own_module *jvm);
/* From any thread. */
void java_quick_walk_stop(void);

/* Gives what GetStackTrace would, innermost first; or -1. */
int32_t java_locations(const struct java_reader *reader, struct java_location locations[JAVA_MOST_LOCATIONS]);
