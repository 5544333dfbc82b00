/* A trace whose blocks are the input's, with right checksums unless it says otherwise, read and written in every
 * format. */
#include "fuzz.h"

#include "core/base/cursor.h"
#include "core/base/macros.h"
#include "outside/report/trace_formats.h"

#include <sys/mman.h>
#include <unistd.h>

static void add_block(struct bytes *file, enum block_type type, struct cursor head, struct cursor body)
{
    block_write(file, type, &(struct bytes){(uint8_t *)head.data, head.left, 0, false},
                &(struct bytes){(uint8_t *)body.data, body.left, 0, false});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    CLEANUP(bytes_free) struct bytes file = {0};
    bytes_add(&file, &(struct trace_header){TRACE_MAGIC, TRACE_VERSION}, sizeof(struct trace_header));
    const char functions[] = "\0\1\1\0a\0\0\1\2\0b\0_Z1bi\0\1\3\1b\0_Z1bd";
    add_block(&file, BLOCK_FUNCTIONS, cursor_over(functions, sizeof functions, 0), cursor_over(NULL, 0, 0));
    for (struct cursor input = cursor_over(data, size, 0); input.left;) {
        unsigned type = cursor_byte(&input) % 12;
        size_t head_size = cursor_byte(&input) % 32;
        struct cursor head = cursor_split(&input, LESSER(head_size, input.left));
        size_t body_size = cursor_byte(&input);
        struct cursor body = cursor_split(&input, LESSER(body_size, input.left));
        if (type == 0)
            bytes_add(&file, body.data, body.left);
        else
            add_block(&file, type > BLOCK_END + 1 ? BLOCK_CALLS : type, head, body);
    }
    int fd = memfd_create("trace", MFD_CLOEXEC);
    if (write(fd, file.data, file.size) < 0)
        abort();
    CLEANUP(trace_close) struct trace trace;
    report_writer *const writers[] = {trace_write_text, trace_write_tree,  trace_write_json,  trace_write_perfetto,
                                      trace_write_html, trace_write_pprof, trace_write_folded};
    const struct trace_report report = {.view = {&trace, 0, size % 5 ? 0 : 3}, .slowest = size % 3};
    /* A damaged block can stand for a million functions, which takes a fuzzer too long to write out. */
    if (trace_open(&trace, fd, "trace", NULL) != GRAPNEL_OK || trace.functions.count > 1000)
        return 0;
    for (size_t i = 0; i < LENGTH_OF(writers); i++)
        if (!writers[i](nowhere, &report))
            abort();
    trace_print_notices(nowhere, &trace);
    return 0;
}
