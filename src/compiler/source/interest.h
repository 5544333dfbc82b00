/* What the rules in the environment want to know of the source. Each answer may say yes too often. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct interest;

/* NULL if the rules are bad, which the pass reports. */
struct interest *interest_open(void);
void interest_close(struct interest *interest);

/* Whether `pattern` is the one of -Rpass that only asks for lines. */
bool is_tracking_pattern(const char *pattern);
/* Whether a rule that needs lines applies after inlining. */
bool interest_follows_inlining(const struct interest *interest);

enum line_need {
    LINES_UNNEEDED,
    LINES_PERHAPS, /* if it has a call or a division of interest, or an atomic operation */
    LINES_NEEDED
};
enum line_need interest_in_function(struct interest *interest, const char *symbol);
/* An indirect call has an empty symbol. */
bool interest_in_call(struct interest *interest, const char *symbol);
bool interest_in_division(const struct interest *interest);

bool interest_in_arguments(const struct interest *interest);
/* Hands the text of source/empties.h to the pass. */
void interest_report_empties(const char *notes);

#ifdef __cplusplus
}
#endif
