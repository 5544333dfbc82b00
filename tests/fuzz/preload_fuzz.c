/* One file as the preloaded library and as a module that it overrides, and as a module to trace. */
#include "fuzz.h"

#include "outside/analysis/preload/binary.h"
#include "outside/analysis/trace/plan.h"
#include "outside/support/files.h"

#include <sys/mman.h>
#include <unistd.h>

static void plan_tracing(struct module *module)
{
    static struct catalogue catalogue;
    struct sink sink;
    struct selection selection = {0};
    struct module_plan *plan = calloc(1, sizeof *plan);
    if (!plan || (!catalogue.codes && !catalogue_open(&catalogue, NULL)) ||
        !sink_open(&sink, &(struct sink_options){.fd = -1}))
        abort();
    catalogue.sink = &sink;
    catalogue.functions.count = 0;
    *plan = (struct module_plan){.module = module, .is_executable = true};
    module_plan_make(plan, &selection, &catalogue);
    module_plan_free(plan);
    arena_free(&catalogue.arena);
    catalogue.arena = (struct arena){0};
    sink_close(&sink);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("module", MFD_CLOEXEC);
    if (write(fd, data, size) < 0)
        abort();
    CLEANUP(linked_file_close) struct linked_file linked;
    CLEANUP(library_free) struct library library = {0};
    if (linked_file_open(&linked, dup(fd), "/no/such/lib.so", NULL) != GRAPNEL_OK ||
        library_read(&library, &linked, NULL) != GRAPNEL_OK || !library_note_own_calls(&library, &linked))
        return 0;
    struct module module = {.path = "/no/such/lib.so", .build_id = linked.file.build_id, .fd = fd};
    struct binary *binary = calloc(1, sizeof *binary);
    if (!binary)
        abort();
    *binary = (struct binary){.module = &module, .is_libc = size % 2};
    binary->unread = ALL_PARTS;
    binary_read(binary, &library, ALL_PARTS);
    binary_free(binary);
    plan_tracing(&module);
    return 0;
}
