/* pprof's profile.proto, gzipped. It takes only numbers and strings, which need no library beyond bytes.h. */
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "outside/report/profile_formats.h"
#include "outside/report/safe_text.h"
#include "outside/support/bytes.h"
#include "outside/support/files.h"

#include <libdeflate.h>

/* The numbers of the fields, in each message. */
// clang-format off
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, TIME_NANOS = 9, DURATION_NANOS };
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { ID = 1 };
enum { MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_NAME = 2, FUNCTION_SYMBOL };
// clang-format on

enum {
    WITH_LENGTH = 2,
    QUICK_COMPRESSION = 2
};

struct encoder {
    struct bytes file, message, part;
    uint64_t string_count;
    struct table mappings; /* their ids */
};

static void add_number(struct bytes *message, unsigned field, uint64_t number)
{
    bytes_add_number(message, field << 3);
    bytes_add_number(message, number);
}

static void add_data(struct bytes *message, unsigned field, const void *data, size_t size)
{
    bytes_add_number(message, field << 3 | WITH_LENGTH);
    bytes_add_number(message, size);
    bytes_add(message, data, size);
}

/* Empties `inner`. */
static void add_message(struct bytes *outer, unsigned field, struct bytes *inner)
{
    add_data(outer, field, inner->data, inner->size);
    outer->failed |= inner->failed;
    inner->size = 0;
}

/* Strings must be UTF-8, as JSON's are. */
static uint64_t add_string(struct encoder *encoder, const char *string)
{
    json_t *text = safe_json(string);
    encoder->file.failed |= !text;
    add_data(&encoder->file, STRING, json_string_value(text), json_string_length(text));
    json_decref(text);
    return encoder->string_count++;
}

static void add_sample_type(struct encoder *encoder, const char *name, const char *unit)
{
    add_number(&encoder->message, VALUE_TYPE_NAME, add_string(encoder, name));
    add_number(&encoder->message, VALUE_TYPE_UNIT, add_string(encoder, unit));
    add_message(&encoder->file, SAMPLE_TYPE, &encoder->message);
}

static uint64_t mapping_for(struct encoder *encoder, const struct profile_frame *frame)
{
    uint64_t key = hash_string(frame->module, hash_string(frame->build_id, 0));
    uintptr_t id = (uintptr_t)table_find(&encoder->mappings, key);
    if (id)
        return id;
    id = encoder->mappings.count + 1;
    encoder->file.failed |= !table_add(&encoder->mappings, key, (void *)id);
    add_number(&encoder->message, ID, id);
    add_number(&encoder->message, MAPPING_LIMIT, UINT64_C(1) << 40);
    add_number(&encoder->message, MAPPING_FILE, add_string(encoder, frame->module));
    add_number(&encoder->message, MAPPING_BUILD_ID, add_string(encoder, frame->build_id));
    add_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
    add_message(&encoder->file, MAPPING, &encoder->message);
    return id;
}

static void add_frame(struct encoder *encoder, const struct profile_frame *frame, uint64_t id)
{
    uint64_t mapping = mapping_for(encoder, frame);
    add_number(&encoder->message, ID, id);
    add_number(&encoder->message, FUNCTION_NAME, add_string(encoder, frame->name));
    add_number(&encoder->message, FUNCTION_SYMBOL, add_string(encoder, frame->symbol));
    add_message(&encoder->file, FUNCTION, &encoder->message);
    add_number(&encoder->message, ID, id);
    add_number(&encoder->message, LOCATION_MAPPING, mapping);
    add_number(&encoder->message, LOCATION_ADDRESS, frame->offset);
    add_number(&encoder->part, LINE_FUNCTION, id);
    add_message(&encoder->message, LOCATION_LINE, &encoder->part);
    add_message(&encoder->file, LOCATION, &encoder->message);
}

static void add_sample(struct encoder *encoder, const struct profile_node *nodes, size_t leaf)
{
    for (size_t at = leaf; at; at = nodes[at].parent)
        bytes_add_number(&encoder->part, nodes[at].frame + 1U);
    add_message(&encoder->message, SAMPLE_LOCATIONS, &encoder->part);
    add_number(&encoder->message, SAMPLE_VALUES, nodes[leaf].count);
    add_number(&encoder->message, SAMPLE_VALUES, nodes[leaf].self);
    add_message(&encoder->file, SAMPLE, &encoder->message);
}

/* Members of a gzip file follow one another, so it goes out in pieces. */
static bool write_piece(FILE *stream, struct libdeflate_compressor *compressor, struct bytes *file)
{
    size_t room = libdeflate_gzip_compress_bound(compressor, file->size);
    AUTO_FREE void *compressed = file->failed ? NULL : malloc(room);
    if (compressed)
        fwrite(compressed, 1, libdeflate_gzip_compress(compressor, file->data, file->size, compressed, room), stream);
    file->size = 0;
    return compressed; /* NOLINT(clang-analyzer-unix.Malloc): AUTO_FREE */
}

bool profile_write_pprof(FILE *stream, const struct profile *profile)
{
    enum {
        PIECE_SIZE = 16 << 20
    };
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(QUICK_COMPRESSION);
    struct encoder encoder = {0};
    bool is_whole = compressor;
    add_string(&encoder, "");
    add_sample_type(&encoder, profile->count_name, "count");
    add_sample_type(&encoder, profile->amount_name, profile->amount_unit);
    add_number(&encoder.file, TIME_NANOS, profile->started * 1000000000);
    add_number(&encoder.file, DURATION_NANOS, profile->duration_ns);
    for (size_t i = 0; i < profile->frames.count; i++)
        add_frame(&encoder, &profile->frames.items[i], i + 1);
    for (size_t i = 1; is_whole && i < profile->nodes.count; i++) {
        add_sample(&encoder, profile->nodes.items, i);
        is_whole = encoder.file.size < PIECE_SIZE || write_piece(stream, compressor, &encoder.file);
    }
    is_whole = is_whole && write_piece(stream, compressor, &encoder.file);
    libdeflate_free_compressor(compressor);
    bytes_free(&encoder.file);
    bytes_free(&encoder.message);
    bytes_free(&encoder.part);
    table_free(&encoder.mappings, NULL);
    return is_whole;
}
