#include "outside/analysis/trace/catalogue.h"

#include "core/layout/call_rings.h"

#include <string.h>

bool catalogue_open(struct catalogue *catalogue, struct sink *sink)
{
    *catalogue = (struct catalogue){.sink = sink, .lock = PTHREAD_MUTEX_INITIALIZER};
    return (catalogue->codes = calloc(CALL_FUNCTION_LIMIT, sizeof *catalogue->codes));
}

void catalogue_close(struct catalogue *catalogue)
{
    free(catalogue->functions.items);
    free(catalogue->codes);
    arena_free(&catalogue->arena);
    bytes_free(&catalogue->unwritten);
}

uint32_t catalogue_add(struct catalogue *catalogue, struct catalogued_function function)
{
    bool has_one_name = strcmp(function.name, function.symbol) == 0;
    function.symbol = arena_string(&catalogue->arena, function.symbol, SIZE_MAX);
    function.name = has_one_name ? function.symbol : arena_string(&catalogue->arena, function.name, SIZE_MAX);
    pthread_mutex_lock(&catalogue->lock);
    bool is_added = function.name && function.symbol && catalogue->functions.count + 1 < CALL_FUNCTION_LIMIT &&
                    VECTOR_ADD(&catalogue->functions, function);
    pthread_mutex_unlock(&catalogue->lock);
    return is_added ? (uint32_t)catalogue->functions.count : 0;
}

/* The program may have written any number into its ring. */
struct catalogued_function catalogue_get(struct catalogue *catalogue, uint32_t number)
{
    pthread_mutex_lock(&catalogue->lock);
    struct catalogued_function function =
        number && number <= catalogue->functions.count
            ? catalogue->functions.items[number - 1]
            : (struct catalogued_function){.name = "", .symbol = "", .is_hidden = true};
    pthread_mutex_unlock(&catalogue->lock);
    return function;
}

struct function_code catalogue_learn(struct catalogue *catalogue, uint32_t number)
{
    struct catalogued_function function = catalogue_get(catalogue, number);
    struct function_code *code = &catalogue->codes[number];
    *code = (struct function_code){0, true, function.role >= ROLE_SWITCHES_STACK};
    if (function.is_hidden)
        return *code;
    struct bytes *block = &catalogue->unwritten;
    if (!block->size)
        bytes_add_number(block, catalogue->written_count);
    code->code = CODE_FIRST_CALL + 2 * catalogue->written_count++;
    bytes_add_number(block, function.module);
    bytes_add_number(block, function.offset);
    bytes_add_number(block, function.is_library_call ? FUNCTION_IS_LIBRARY_CALL : 0);
    bytes_add_string(block, function.name);
    bytes_add_string(block, function.name == function.symbol ? "" : function.symbol);
    return *code;
}

void catalogue_flush(struct catalogue *catalogue)
{
    if (catalogue->unwritten.size || catalogue->unwritten.failed)
        sink_add(catalogue->sink, BLOCK_FUNCTIONS, &catalogue->unwritten);
}
