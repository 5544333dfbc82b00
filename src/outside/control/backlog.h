/* Keeps a full pipe or socket on stderr from holding up the relay of signals. While this is open, `stderr` is a stream
 * that does not block, and what does not fit waits here. For the main thread. */
#pragma once

#include <stdbool.h>

/* Does nothing if stderr is a terminal or a file. */
void backlog_open(void);
/* Whether it is open, and `fd` leads where stderr does. */
bool backlog_serves(int fd);

/* To poll for POLLOUT, or -1 if nothing waits. */
int backlog_descriptor(void);
/* Writes what fits now. */
void backlog_advance(void);

/* Writes the rest, however long that takes. Takes one that is not open too. */
void backlog_close(void);
