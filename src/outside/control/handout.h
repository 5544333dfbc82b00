/* Hands descriptors to another grapnel of the same user, or of root, while a program runs. They are memory files, so
 * that a slow client holds up nobody. A topic is the name of a command. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* A socket that is named for this process, and does not block. -1 with errno set. */
int handout_listen(const char *topic);
/* A client that may have it; -1 if none waits. */
int handout_accept(int listener);
/* A new memory file, or NULL. */
FILE *handout_open_file(void);
void handout_send(int client, int fd);

/* A connection to the grapnel that is `pid`, or that runs it; or -1. */
int handout_connect(const char *topic, int pid);
/* The next descriptor. -1 if the client was refused, and then errno is EAGAIN if there was no answer at all. */
int handout_receive(int connection);
