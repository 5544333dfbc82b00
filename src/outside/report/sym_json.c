#include "outside/report/safe_text.h"
#include "outside/report/sym_writer.h"

enum {
    FORMAT_VERSION = 1
};

static void begin(struct sym_writer *writer, const char *subject)
{
    writer->json = (struct json_stream){.stream = writer->stream};
    json_stream_open_object(&writer->json, json_pack("{si}", "version", FORMAT_VERSION));
    json_stream_open_array(&writer->json, subject);
}

static void write_address(struct sym_writer *writer, const struct frame *frame)
{
    struct json_stream *json = &writer->json;
    json_stream_open_object(json, json_object());
    json_stream_hex(json, "address", frame->address);
    json_stream_open_array(json, "frames");
    json_stream_frames(json, NULL, frame);
    json_stream_close_array(json);
    json_stream_close_object(json);
}

static bool write_symbol(const struct grapnel_symbol *symbol, void *context)
{
    struct json_stream *json = &((struct sym_writer *)context)->json;
    // clang-format off
    json_stream_open_object(json, json_pack("{so so so ss sb sI so}",
        "name", safe_json(symbol->name),
        "symbol", safe_json(symbol->symbol),
        "signature", safe_json(symbol->signature),
        "kind", sym_kind_name(symbol->kind),
        "local", symbol->is_local,
        "size", (json_int_t)symbol->size,
        "section", safe_json(symbol->section)));
    // clang-format on
    json_stream_hex(json, "address", symbol->address);
    json_stream_close_object(json);
    return !ferror(json->stream);
}

static bool end(struct sym_writer *writer)
{
    struct json_stream *json = &writer->json;
    json_stream_close_array(json);
    json_stream_open_array(json, "warnings");
    const char *warning;
    for (size_t i = 0; (warning = grapnel_symbols_warning(writer->module->symbols, i)); i++)
        json_stream_value(json, NULL, safe_json(warning));
    json_stream_close_array(json);
    json_stream_close_object(json);
    return json_stream_finish(json);
}

const struct sym_format sym_json = {"json", 0, false, begin, write_address, write_symbol, end};
