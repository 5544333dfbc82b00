#include "outside/report/json_stream.h"

#include "core/base/text.h"
#include "outside/report/safe_text.h"
#include "outside/support/bytes.h"
#include "outside/support/files.h"

#include <inttypes.h>
#include <string.h>

enum {
    KNOWN_FRAMES = 509
};

/* Stacks share most of their frames. */
struct frame_text {
    struct frame frame;
    const struct grapnel_location *location;
    struct bytes text;
};

/* Each element of an array gets a line, so that reports can be read and compared as text. */
static void begin_value(struct json_stream *json, const char *key)
{
    if (key)
        fprintf(json->stream, "%s\"%s\": ", json->needs_comma ? ", " : "", key);
    else
        fputs_unlocked(json->needs_comma ? ",\n" : json->depth ? "\n" : "", json->stream);
    if (!key)
        fwrite_unlocked("            ", 1, LESSER(2 * json->depth, 12), json->stream);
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

static void add_text(struct bytes *text, const char *string)
{
    bytes_add(text, string, strlen(string));
}

/* Nearly every name needs no escape, and building an object for each frame would take ten times as long. */
static void add_string(struct bytes *text, const char *label, const char *string)
{
    add_text(text, label);
    if (!string) {
        add_text(text, "null");
    } else if (safe_is_plain(string) && !strpbrk(string, "\"\\")) {
        add_text(text, "\"");
        add_text(text, string);
        add_text(text, "\"");
    } else {
        AUTO_FREE char *encoded = encode(safe_json(string));
        text->failed |= !encoded;
        add_text(text, encoded ? encoded : "");
    }
}

/* JSON has no hex, so that is a string. */
static void add_number(struct bytes *text, const char *label, bool is_known, uint64_t value, unsigned base)
{
    char digits[32];
    struct text number = TEXT_IN(digits);
    text_add(&number, base == 16 ? "\"0x" : "");
    text_add_number(&number, value, base);
    text_add(&number, base == 16 ? "\"" : "");
    add_text(text, label);
    add_text(text, is_known ? digits : "null");
}

static void add_frame(struct bytes *text, const struct frame *frame, const struct grapnel_location *location)
{
    const struct module *module = frame->module;
    add_number(text, "{\"address\": ", true, frame->address, 16);
    add_string(text, ", \"module\": ", module ? module->path : NULL);
    add_number(text, ", \"module_offset\": ", module, frame->module_offset, 16);
    add_string(text, ", \"build_id\": ", module && module->build_id.hex[0] ? module->build_id.hex : NULL);
    add_string(text, ", \"function\": ", location->function);
    add_string(text, ", \"symbol\": ", location->symbol);
    add_number(text, ", \"function_offset\": ", location->function && !location->outer, location->function_offset, 16);
    add_string(text, ", \"file\": ", location->file);
    add_number(text, ", \"line\": ", location->line, location->line, 10);
    add_text(text, location->outer ? ", \"inlined\": true}" : ", \"inlined\": false}");
}

static void put_frame(struct json_stream *json, const struct frame *frame, const struct grapnel_location *location)
{
    if (!json->frames && !(json->frames = calloc(KNOWN_FRAMES, sizeof *json->frames))) {
        json->failed = true;
        return;
    }
    struct frame_text *known = &json->frames[json->has_lasting_frames ? (uintptr_t)location % KNOWN_FRAMES : 0];
    if (!json->has_lasting_frames || known->location != location || known->frame.address != frame->address ||
        known->frame.module != frame->module || known->frame.module_offset != frame->module_offset) {
        *known = (struct frame_text){*frame, location, known->text};
        known->text.size = 0;
        add_frame(&known->text, frame, location);
    }
    json->failed |= known->text.failed;
    if (!known->text.failed)
        fwrite_unlocked(known->text.data, 1, known->text.size, json->stream);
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
    fprintf(json->stream, "\"0x%" PRIx64 "\"", value);
}

bool json_stream_finish(struct json_stream *json)
{
    fputc('\n', json->stream);
    for (size_t i = 0; json->frames && i < KNOWN_FRAMES; i++)
        bytes_free(&json->frames[i].text);
    free(json->frames);
    json->frames = NULL;
    return !json->failed;
}
