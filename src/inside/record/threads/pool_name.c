#include "inside/record/threads/pool_name.h"

#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "inside/record/recorder.h"

bool function_starts_worker(const char *function)
{
    /* By their ends, since Tomcat and others have copies. */
    static const char *const ends[] = {"ThreadPoolExecutor.addWorker", "ForkJoinPool.createWorker",
                                       "_adjust_thread_count"};
    size_t length = strlen(function);
    for (size_t i = 0; i < LENGTH_OF(ends); i++)
        if (text_ends_with(function, length, ends[i]))
            return true;
    return false;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_letter_up_to(char byte, char last)
{
    return (byte | ' ') >= 'a' && (byte | ' ') <= last;
}

static bool is_in_word(char byte)
{
    return is_letter_up_to(byte, 'z') || byte & 0x80;
}

/* Up to its first number, which may be in hex: "orders" of "orders-3", "orders7" and "orders-af12". */
static size_t stem_length(const char *name)
{
    size_t length = 0;
    while (name[length] && !is_digit(name[length]))
        length++;
    size_t number = length;
    while (name[length] && number && is_letter_up_to(name[number - 1], 'f'))
        number--;
    if (number && !is_in_word(name[number - 1]))
        length = number;
    while (length && !is_in_word(name[length - 1]))
        length--;
    return length;
}

static bool admits(struct managed_stack_record *stack, uint32_t hash)
{
    for (size_t i = 0; i < LENGTH_OF(stack->pools); i++) {
        uint32_t found = stack->pools[i];
        if ((!found && atomic_compare_exchange_strong(&stack->pools[i], &found, hash)) || found == hash)
            return true;
    }
    return false;
}

uint32_t pool_name_record(struct process_row *row, const struct managed_origin *origin)
{
    struct managed_stack_record *stack = origin->stack ? recording_at(recorder.recording, origin->stack) : NULL;
    size_t length = stack && stack->starts_worker ? stem_length(origin->name) : 0;
    if (!length || !admits(stack, (uint32_t)hash_bytes(origin->name, length, 0) | 1))
        return 0;
    char stem[WHOLE_NAME_SIZE];
    text_copy(stem, length + 1, origin->name);
    return managed_text_record(row, stem);
}
