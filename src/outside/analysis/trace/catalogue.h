/* The functions that have been patched, by the numbers that their events carry. A function goes into the file when it
 * is first called, under a new number: those are small, and most functions are never called. */
#pragma once

#include "core/base/macros.h"
#include "outside/analysis/trace/sink.h"
#include "outside/support/arena.h"
#include "outside/support/vector.h"

/* Some functions are patched whatever the user asks, only for what their events tell of the stack. */
enum function_role {
    ROLE_NONE,
    ROLE_MARKS_STACK,    /* a longjmp or an exception ends there, or a child may borrow the thread */
    ROLE_LENDS_THREAD,   /* as that, and the child runs the program's code */
    ROLE_SWITCHES_STACK, /* what runs inside it is on another stack */
    ROLE_SWAPS_CONTEXT,  /* as that, and its arguments say which */
};

struct catalogued_function {
    const char *name, *symbol;
    uint32_t module;
    uint64_t offset;
    enum function_role role;
    bool is_hidden, is_library_call;
};

/* What the drainer needs at each call. All zero until it is first asked for. */
struct function_code {
    uint32_t code; /* for its calls in the file; 0 if it is hidden */
    bool is_known, switches_stack;
};

/* One thread adds, and one asks for codes. */
struct catalogue {
    struct sink *sink;
    pthread_mutex_t lock;
    VECTOR(struct catalogued_function) functions;
    struct arena arena;

    struct function_code *codes; /* CALL_FUNCTION_LIMIT of them */
    uint32_t written_count;
    struct bytes unwritten;
};

/* False when out of memory. */
bool catalogue_open(struct catalogue *catalogue, struct sink *sink);
void catalogue_close(struct catalogue *catalogue);

/* Copies its strings. 0 if there is no room. */
uint32_t catalogue_add(struct catalogue *catalogue, struct catalogued_function function);
struct catalogued_function catalogue_get(struct catalogue *catalogue, uint32_t number);

struct function_code catalogue_learn(struct catalogue *catalogue, uint32_t number);

static inline struct function_code catalogue_code(struct catalogue *catalogue, uint32_t number)
{
    return LIKELY(catalogue->codes[number].is_known) ? catalogue->codes[number] : catalogue_learn(catalogue, number);
}

/* Before any block of calls: writes the functions that it may mention. */
void catalogue_flush(struct catalogue *catalogue);
