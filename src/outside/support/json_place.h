/* Finds a value in the text of valid JSON, since jansson forgets where it read one. */
#pragma once

#include <stddef.h>

/* `value` points at an object, or an array, or at the blanks before it. Each gives `value` if there is no such part. */
const char *json_place_of_member(const char *value, const char *key);
const char *json_place_of_element(const char *value, size_t index);

/* From 1. */
size_t json_place_line(const char *text, const char *value);
