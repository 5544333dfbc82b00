/* Writes JSON that is too large to build in memory first. jansson encodes whatever needs escapes. */
#pragma once

#include "outside/symbols/module_set.h"

#include <jansson.h>

/* Start with only the first two set. */
struct json_stream {
    FILE *stream;
    bool has_lasting_frames; /* no location is freed before the end, so its text can be used again */
    size_t depth;
    struct frame_text *frames; /* recent ones, until json_stream_finish */
    bool needs_comma;
    bool failed; /* for lack of memory */
};

/* These take the reference that they are given, which may be NULL after a failure. `key` is NULL in an array. */
void json_stream_value(struct json_stream *json, const char *key, json_t *value);
/* Writes the members of `object`, and leaves it open for more. */
void json_stream_open_object(struct json_stream *json, json_t *object);
void json_stream_close_object(struct json_stream *json);
void json_stream_open_array(struct json_stream *json, const char *key);
void json_stream_close_array(struct json_stream *json);
void json_stream_strings(struct json_stream *json, const char *key, const char *const *strings, size_t count);
void json_stream_hex(struct json_stream *json, const char *key, uint64_t value);

/* A FRAME for each function at that place, from the innermost. */
void json_stream_frames(struct json_stream *json, const char *key, const struct frame *frame);

/* Ends the text. False if memory ran out at any point. */
bool json_stream_finish(struct json_stream *json);
