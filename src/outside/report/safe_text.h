/* Names from a target are any bytes at all. These keep them text. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Whether it is all printable ASCII. */
bool safe_is_plain(const char *bytes);

/* For a terminal: control characters and bytes that are not UTF-8 become \xNN. */
void safe_print(FILE *stream, const char *bytes);

/* A JSON string, in which bytes that are not UTF-8 become U+FFFD; null for NULL. NULL when out of memory. */
json_t *safe_json(const char *bytes);
/* An array of the lines that are not empty. Cuts `text` up. */
json_t *safe_json_lines(char *text);
