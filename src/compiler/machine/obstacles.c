#include "compiler/machine/obstacles.h"

#include "compiler/pass/job.h"

#include <stdlib.h>
#include <string.h>

struct search {
    const struct machine_cpu *cpu;
    const struct machine_function *function;
    bool *is_exclusive, *is_visited;
    size_t *pending, pending_count;
};

static bool is_one_of(const struct machine_instruction *instruction, const char *const *prefixes)
{
    while (*prefixes && strncmp(instruction->name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

/* Backwards from the store, since a failed comparison leaves its load open. A call would have closed it already. */
static void mark_back(struct search *search, const struct machine_block *block, const struct machine_instruction *end)
{
    for (const struct machine_instruction *at = end; at > block->first;) {
        at--;
        if (at->is_call || is_one_of(at, search->cpu->exclusive_loads))
            return;
        search->is_exclusive[at - search->function->instructions] = true;
    }
    for (size_t i = 0; i < block->predecessor_count; i++) {
        size_t earlier = block->predecessors[i];
        if (!search->is_visited[earlier]) {
            search->is_visited[earlier] = true;
            search->pending[search->pending_count++] = earlier;
        }
    }
}

bool *obstacles_find_exclusive(const struct machine_cpu *cpu, const struct machine_function *function)
{
    bool *is_visited = ENSURE(calloc(function->block_count, sizeof *is_visited));
    size_t *pending = ENSURE(calloc(function->block_count, sizeof *pending));
    bool *is_exclusive = ENSURE(calloc(function->instruction_count + 1, sizeof *is_exclusive));
    struct search search = {cpu, function, is_exclusive, is_visited, pending, 0};
    for (const struct machine_block *block = function->blocks; block < function->blocks + function->block_count;
         block++)
        for (const struct machine_instruction *at = block->first; at < block->end; at++)
            if (is_one_of(at, cpu->exclusive_stores))
                mark_back(&search, block, at + 1);
    while (search.pending_count) {
        const struct machine_block *block = &function->blocks[pending[--search.pending_count]];
        mark_back(&search, block, block->end);
    }
    free(pending);
    free(is_visited);
    return is_exclusive;
}

const char *obstacle_between(const struct machine_instruction *previous, const struct machine_instruction *next)
{
    bool is_joined = (next && next->is_bundled_with_previous) || (previous && strstr(previous->name, "_PREFIX"));
    return is_joined ? "the two instructions must stay together" : NULL;
}
