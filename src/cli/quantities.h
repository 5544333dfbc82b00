/* The numbers that options take. Each error names `option`. */
#pragma once

#include <grapnel/error.h>

#include <stdint.h>

/* A whole number from `least` to `most`. */
enum grapnel_status parse_count(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *count,
                                struct grapnel_error *error);
/* Bytes, or with K, M or G. */
enum grapnel_status parse_size(const char *option, const char *text, uint64_t *bytes, struct grapnel_error *error);
/* With ns, us, ms or s. */
enum grapnel_status parse_duration(const char *option, const char *text, uint64_t *ns, struct grapnel_error *error);
/* Seconds, or a duration; as milliseconds, and at least one. */
enum grapnel_status parse_seconds(const char *option, const char *text, uint64_t *ms, struct grapnel_error *error);
enum grapnel_status parse_pid(const char *text, int *pid, struct grapnel_error *error);
