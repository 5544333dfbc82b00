/* LeakSanitizer traces the program's threads at exit, and fails the program if it cannot. */
#pragma once

#include <stdbool.h>

/* For a process that has just called exec. */
bool leak_sanitizer_is_in(int pid);
