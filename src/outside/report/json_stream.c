#include "outside/report/json_stream.h"

#include "core/base/text.h"
#include "outside/report/safe_text.h"
#include "outside/support/bytes.h"
#include "outside/support/files.h"

#include <string.h>

/* Each element of an array gets a line, so that reports can be read and compared as text. */
static void begin_value(struct json_stream *json, const char *key)
{
    if (key)
        fprintf(json->stream, "%s\"%s\": ", json->needs_comma ? ", " : "", key);
    else
        fputs(json->needs_comma ? ",\n" : json->depth ? "\n" : "", json->stream);
    if (!key)
        fwrite("            ", 1, LESSER(2 * json->depth, 12), json->stream);
    json->needs_comma = true;
}

static int collect(const char *part, size_t size, void *text)
{
    bytes_add(text, part, size);
    return 0;
}

/* json_dumps leaves a key out when it has no room for it. */
static char *encode(json_t *value)
{
    struct bytes text = {0};
    bool is_dumped = value && !json_dump_callback(value, collect, &text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    json_decref(value);
    bytes_add(&text, "", 1);
    if (!is_dumped || text.failed)
        bytes_free(&text);
    return (char *)text.data;
}

static void put(struct json_stream *json, const char *text, size_t left_off)
{
    json->failed |= !text;
    if (text)
        fwrite(text, 1, strlen(text) - left_off, json->stream);
}

void json_stream_value(struct json_stream *json, const char *key, json_t *value)
{
    begin_value(json, key);
    AUTO_FREE char *text = encode(value);
    put(json, text, 0);
}

void json_stream_open_object(struct json_stream *json, json_t *object)
{
    begin_value(json, NULL);
    json->needs_comma = json_object_size(object) > 0;
    AUTO_FREE char *text = encode(object);
    put(json, text, strlen("}"));
}

void json_stream_close_object(struct json_stream *json)
{
    fputc('}', json->stream);
    json->needs_comma = true;
}

void json_stream_open_array(struct json_stream *json, const char *key)
{
    begin_value(json, key);
    fputc('[', json->stream);
    json->needs_comma = false;
    json->depth++;
}

void json_stream_close_array(struct json_stream *json)
{
    fputc(']', json->stream);
    json->needs_comma = true;
    json->depth--;
}

/* Nearly every name needs no escape, and building an object for each frame would take ten times as long. */
static void put_string(struct json_stream *json, const char *label, const char *string)
{
    fputs_unlocked(label, json->stream);
    if (!string) {
        fputs_unlocked("null", json->stream);
    } else if (safe_is_plain(string) && !strpbrk(string, "\"\\")) {
        putc_unlocked('"', json->stream);
        fputs_unlocked(string, json->stream);
        putc_unlocked('"', json->stream);
    } else {
        AUTO_FREE char *text = encode(safe_json(string));
        put(json, text, 0);
    }
}

static void put_hex(struct json_stream *json, const char *label, bool is_known, uint64_t value)
{
    char digits[sizeof "0x" + 2 * sizeof value];
    struct text text = TEXT_IN(digits);
    text_add(&text, "0x");
    text_add_number(&text, value, 16);
    put_string(json, label, is_known ? digits : NULL);
}

static void put_frame(struct json_stream *json, const struct frame *frame, const struct grapnel_location *location)
{
    const struct module *module = frame->module;
    put_hex(json, "{\"address\": ", true, frame->address);
    put_string(json, ", \"module\": ", module ? module->path : NULL);
    put_hex(json, ", \"module_offset\": ", module, frame->module_offset);
    put_string(json, ", \"build_id\": ", module && module->build_id.hex[0] ? module->build_id.hex : NULL);
    put_string(json, ", \"function\": ", location->function);
    put_string(json, ", \"symbol\": ", location->symbol);
    put_hex(json, ", \"function_offset\": ", location->function && !location->outer, location->function_offset);
    put_string(json, ", \"file\": ", location->file);
    if (location->line)
        fprintf(json->stream, ", \"line\": %u", location->line);
    else
        put_string(json, ", \"line\": ", NULL);
    fputs_unlocked(location->outer ? ", \"inlined\": true}" : ", \"inlined\": false}", json->stream);
}

void json_stream_frames(struct json_stream *json, const char *key, const struct frame *frame)
{
    for (const struct grapnel_location *location = frame->location; location; location = location->outer) {
        begin_value(json, key);
        put_frame(json, frame, location);
    }
}

void json_stream_strings(struct json_stream *json, const char *key, const char *const *strings, size_t count)
{
    json_stream_open_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_stream_value(json, NULL, safe_json(strings[i]));
    json_stream_close_array(json);
}

void json_stream_hex(struct json_stream *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    put_hex(json, "", true, value);
}

bool json_stream_finish(struct json_stream *json)
{
    fputc('\n', json->stream);
    return !json->failed;
}
