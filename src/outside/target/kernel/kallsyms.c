/* The parts lie one after the other, each aligned to 8 bytes:
 *
 *   offsets, base   before Linux 6.4: 32 bits per symbol, and the address that they count from
 *   count           of symbols
 *   names           per symbol: a length, and that many token numbers, which spell its type and its name
 *   markers         where every 256th name begins
 *   sorted          in 6.2, 6.3 and later releases of 6.1: 3 bytes per symbol
 *   tokens          256 strings
 *   token index     where each begins
 *   offsets, base   since 6.4
 *
 * A character that any name uses is its own token, so the ten digits in a row give the tokens away. The rest is found
 * from there, and a layout is believed only if the parts agree with each other. */
#include "outside/target/kernel/kallsyms.h"

#include "core/base/macros.h"
#include "outside/target/kernel/address_space.h"

enum {
    TOKEN_COUNT = 256,
    NAMES_PER_MARKER = 256,
    PART_ALIGNMENT = 8,
    SORTED_ENTRY_SIZE = 3,
    MAX_SYMBOLS = 1 << 22,
    MAX_TOKEN_BYTES = 1 << 14,
    SEARCH_STEP = 1 << 16,
    MAX_ATTEMPTS = 16, /* of the checks that take long, against memory that is made to look like many tables */
};

static const char digit_tokens[] = "0\0001\0002\0003\0004\0005\0006\0007\0008\0009";

struct search {
    struct memory *memory;
    uint64_t start;
    VECTOR(uint8_t) bytes; /* all that has been searched */
    unsigned attempts;

    const char *tokens[TOKEN_COUNT];
    size_t token_lengths[TOKEN_COUNT];
    uint64_t tokens_at, tokens_end;
};

static uint64_t aligned(uint64_t size)
{
    return ROUND_UP(size, PART_ALIGNMENT);
}

static struct cursor searched_from(const struct search *search, uint64_t address)
{
    struct cursor cursor = cursor_over(search->bytes.items, search->bytes.count, search->start);
    cursor_take(&cursor, address - search->start);
    return cursor;
}

static uint64_t searched_word(const struct search *search, uint64_t address)
{
    struct cursor cursor = searched_from(search, address);
    return cursor_unsigned(&cursor, 4);
}

static bool read_tokens(struct search *search, uint64_t digits_at)
{
    uint64_t end = digits_at;
    for (unsigned number = '0'; number < TOKEN_COUNT && end - digits_at < MAX_TOKEN_BYTES; end++)
        number += number_at(search->memory, end, 1) == 0;
    uint64_t index_at = aligned(end);
    search->tokens_at = digits_at - number_at(search->memory, index_at + 2 * '0', 2);
    search->tokens_end = index_at + 2 * TOKEN_COUNT;
    struct cursor index = memory_cursor(search->memory, index_at, 2 * TOKEN_COUNT);
    struct cursor tokens = memory_cursor(search->memory, search->tokens_at, end - search->tokens_at);
    for (size_t i = 0; i < TOKEN_COUNT; i++) {
        if (cursor_unsigned(&index, 2) != tokens.address - search->tokens_at)
            return false;
        search->tokens[i] = cursor_string(&tokens);
        search->token_lengths[i] = strlen(search->tokens[i]);
    }
    return !index.failed && !tokens.failed && search->tokens_at >= search->start;
}

static struct cursor next_name(struct cursor *names)
{
    return cursor_split(names, cursor_uleb(names));
}

/* Whether the last marker leads to names that end where the markers begin. */
static bool names_end_at(const struct search *search, uint64_t names_at, uint64_t count, uint64_t markers_at)
{
    uint64_t last = (count - 1) / NAMES_PER_MARKER;
    if (markers_at <= names_at || markers_at >= search->tokens_at || searched_word(search, markers_at) != 0)
        return false;
    struct cursor names = searched_from(search, names_at + searched_word(search, markers_at + 4 * last));
    if (markers_at - names.address > NAMES_PER_MARKER * MAX_KERNEL_SYMBOL)
        return false;
    for (uint64_t i = last * NAMES_PER_MARKER; i < count; i++)
        if (!next_name(&names).left)
            return false;
    return aligned(names.address) == markers_at;
}

static bool is_count_at(const struct search *search, uint64_t count_at, uint64_t count)
{
    uint64_t names_at = count_at + PART_ALIGNMENT;
    uint64_t markers_at = search->tokens_at - aligned(4 * (ROUND_UP(count, NAMES_PER_MARKER) / NAMES_PER_MARKER));
    return count && count <= MAX_SYMBOLS && searched_word(search, count_at + 4) == 0 &&
           (names_end_at(search, names_at, count, markers_at) ||
            names_end_at(search, names_at, count, markers_at - aligned(SORTED_ENTRY_SIZE * count)));
}

/* Gives the length. `spelled` has room for a type and a name. */
static size_t spell(const struct search *search, struct cursor name, char *spelled)
{
    size_t length = 0;
    while (name.left) {
        uint8_t token = cursor_byte(&name);
        if (search->token_lengths[token] > MAX_KERNEL_SYMBOL - length)
            return 0;
        for (const char *letter = search->tokens[token]; *letter; letter++)
            spelled[length++] = *letter;
    }
    return length;
}

static bool decode(const struct search *search, uint64_t count_at, uint64_t offsets_at, struct symbol_list *list)
{
    uint64_t count = searched_word(search, count_at);
    uint64_t base = pointer_at(search->memory, offsets_at + aligned(4 * count));
    if (base < KERNEL_MAP_START || base >= KERNEL_MAP_END)
        return false;
    struct cursor offsets = memory_cursor(search->memory, offsets_at, 4 * count);
    struct cursor names = searched_from(search, count_at + PART_ALIGNMENT);
    /* Where per-CPU symbols count from 0, they are stored as they are, and all others as negative numbers. */
    bool has_absolutes = number_at(search->memory, offsets_at + 4 * (count - 1), 4) > INT32_MAX;
    for (uint64_t i = 0, previous = 0; i < count; i++) {
        int64_t offset = cursor_signed(&offsets, 4);
        uint64_t address = !has_absolutes ? base + (uint32_t)offset
                           : offset < 0   ? base + ~(uint64_t)offset
                                          : (uint64_t)offset;
        char spelled[MAX_KERNEL_SYMBOL];
        size_t length = spell(search, next_name(&names), spelled);
        if (!length || offsets.failed || address < previous ||
            !symbol_list_add(list, (struct listed_symbol){.address = address, .type = spelled[0]}, spelled + 1,
                             length - 1)) {
            symbol_list_free(list);
            return false;
        }
        previous = address;
    }
    return true;
}

static bool decode_around(struct search *search, uint64_t digits_at, struct symbol_list *list)
{
    if (!read_tokens(search, digits_at))
        return false;
    for (uint64_t at = search->tokens_at; at - search->start >= PART_ALIGNMENT && search->attempts < MAX_ATTEMPTS;) {
        at -= PART_ALIGNMENT;
        uint64_t count = searched_word(search, at);
        if (!is_count_at(search, at, count))
            continue;
        search->attempts++;
        if (decode(search, at, at - sizeof(uint64_t) - aligned(4 * count), list) ||
            decode(search, at, search->tokens_end, list))
            return true;
    }
    return false;
}

/* In large steps, which a remote target serves faster, until one reaches past what is mapped. */
static bool search_further(struct search *search, uint64_t end)
{
    uint64_t at = search->start + search->bytes.count;
    while (search->bytes.capacity < search->bytes.count + SEARCH_STEP)
        if (!vector_reserve(&search->bytes.items, &search->bytes.capacity, search->bytes.capacity, 1))
            return false;
    const size_t steps[] = {SEARCH_STEP, KERNEL_PAGE};
    for (size_t i = 0; i < LENGTH_OF(steps) && at < end; i++) {
        size_t size = LESSER(steps[i], end - at);
        if (memory_read(search->memory, at, search->bytes.items + search->bytes.count, size)) {
            search->bytes.count += size;
            return true;
        }
    }
    return false;
}

bool kallsyms_find(struct memory *memory, uint64_t start, uint64_t end, struct symbol_list *list)
{
    struct search search = {.memory = memory, .start = start};
    bool is_found = false;
    for (size_t next = 0; !is_found && search.attempts < MAX_ATTEMPTS;) {
        const uint8_t *bytes = search.bytes.items;
        size_t size = search.bytes.count;
        const uint8_t *digits = size ? memmem(bytes + next, size - next, digit_tokens, sizeof digit_tokens) : NULL;
        if (digits) {
            search.attempts++;
            next = (size_t)(digits - bytes) + 1;
            is_found = decode_around(&search, start + next - 1, list);
        } else if (search_further(&search, end)) {
            next = size - LESSER(size - next, sizeof digit_tokens - 1);
        } else {
            break;
        }
    }
    free(search.bytes.items);
    return is_found;
}
