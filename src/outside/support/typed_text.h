/* Reads lines and numbers as people type and paste them. */
#pragma once

#include <stdint.h>

#define BLANKS " \t\r\n"

/* Cuts the blanks off both ends, and a UTF-8 byte order mark off the front. */
char *typed_trim(char *line);

/* A hex number in either case, with or without 0x, and with or without the backtick that WinDbg puts in the middle.
 * Gives what follows it; NULL if there is no number, or it needs more than 64 bits. */
const char *typed_hex(const char *text, uint64_t *value);
