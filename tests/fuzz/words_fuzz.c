/* Each line is a word that a user gives: an option's number, an address for `grapnel sym`, and an argument of clang's.
 */
#include "fuzz.h"

#include "cli/quantities.h"
#include "compiler/driver/clang_line.h"
#include "outside/support/files.h"
#include "outside/support/typed_text.h"
#include "outside/symbols/typed_address.h"

#include <string.h>

static void read_word(const char *word)
{
    static struct grapnel_symbols *symbols;
    if (!symbols && grapnel_symbols_open(SEED, &symbols, NULL) != GRAPNEL_OK)
        abort();
    struct grapnel_error error;
    uint64_t number = 0;
    if (parse_count("-n", word, 3, 900, &number, &error) == GRAPNEL_OK && (number < 3 || number > 900))
        abort();
    if (parse_seconds("-n", word, &number, &error) == GRAPNEL_OK && !number)
        abort();
    parse_size("-n", word, &number, &error);
    parse_duration("-n", word, &number, &error);
    parse_pid(word, &(int){0}, &error);
    typed_address(symbols, word, &number, &(bool){false}, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    char *words[32] = {"clang"};
    size_t count = 1;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not know AUTO_FREE */
    for (char *rest = text; rest && count < LENGTH_OF(words) - 1;) {
        char *word = typed_trim(typed_next_line(&rest));
        read_word(word);
        if (word[0] != '@') /* which would name a file of this machine */
            words[count++] = word;
    }
    CLEANUP(clang_line_free) struct clang_line line;
    clang_line_read(&line, words);
    clang_line_defers_code(&line);
    clang_line_assembles_intel(&line);
    clang_line_is_probe(&line);
    clang_line_count_whole_program(&line);
    return 0;
}
