#include "outside/report/json_stream.h"

#include "core/base/hash.h"
#include "outside/report/safe_text.h"
#include "outside/support/files.h"

#include <inttypes.h>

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

static char *encode(json_t *value)
{
    char *text = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    json_decref(value);
    return text;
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

static json_t *hex_if(bool is_known, uint64_t value)
{
    return is_known ? json_sprintf("0x%" PRIx64, value) : json_null();
}

static json_t *frame_object(const struct frame *frame)
{
    const struct module *module = frame->module;
    const struct grapnel_location *location = frame->location;
    // clang-format off
    return json_pack("{so so so so so so so so so sb}",
        "address", hex_if(true, frame->address),
        "module", safe_json(module ? module->path : NULL),
        "module_offset", hex_if(module, frame->module_offset),
        "build_id", safe_json(module && module->build_id.hex[0] ? module->build_id.hex : NULL),
        "function", safe_json(location->function),
        "symbol", safe_json(location->symbol),
        "function_offset", hex_if(location->function && !location->outer, location->function_offset),
        "file", safe_json(location->file),
        "line", location->line ? json_integer(location->line) : json_null(),
        "inlined", location->outer != NULL);
    // clang-format on
}

void json_stream_frames(struct json_stream *json, const char *key, const struct frame *frame)
{
    for (struct frame one = *frame; one.location; one.location = one.location->outer) {
        uint64_t identity = hash_bytes(&one, sizeof one, 0);
        char *text = table_find(&json->frames, identity);
        if (!text && (text = encode(frame_object(&one))) && !table_add(&json->frames, identity, text)) {
            free(text);
            text = NULL;
        }
        begin_value(json, key);
        put(json, text, 0);
    }
}

bool json_stream_finish(struct json_stream *json)
{
    fputc('\n', json->stream);
    table_free(&json->frames, free);
    return !json->failed;
}
