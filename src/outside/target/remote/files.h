/* Reads files on a stub's side, through the protocol's host I/O. */
#pragma once

#include "outside/target/remote/stub.h"

/* The whole file, terminated, to be freed. NULL if the stub cannot give it. */
char *stub_read_file(struct stub *stub, const char *path, size_t *size);
