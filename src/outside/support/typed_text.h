/* Reads lines and numbers as people type and paste them. */
#pragma once

#include <grapnel/error.h>

#include <stdint.h>
#include <stdio.h>

#define BLANKS " \t\r\n"

enum {
    TYPED_FILE_LIMIT = 256 << 20
};

/* All of a text file, to be freed. `path` is for messages. */
enum grapnel_status typed_read_file(FILE *stream, const char *path, char **text, struct grapnel_error *error);
/* Cuts the first line off `*rest`, which is NULL after the last. It may end in LF, CRLF or CR. */
char *typed_next_line(char **rest);
/* Past a UTF-8 byte order mark. */
char *typed_skip_mark(char *text);

/* Cuts the blanks off both ends, and a UTF-8 byte order mark off the front. */
char *typed_trim(char *line);

/* A hex number in either case, with or without 0x, and with or without the backtick that WinDbg puts in the middle.
 * Gives what follows it; NULL if there is no number, or it needs more than 64 bits. */
const char *typed_hex(const char *text, uint64_t *value);
/* The same for a number that is decimal unless it begins with 0x. */
const char *typed_number(const char *text, uint64_t *value);
