#include "outside/report/amounts.h"

#include <inttypes.h>
#include <stdio.h>

struct amount_text count_text(uint64_t count)
{
    char digits[24];
    struct amount_text amount = {""};
    char *at = amount.text;
    for (int length = snprintf(digits, sizeof digits, "%" PRIu64, count), i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return amount;
}

struct amount_text duration_text(uint64_t ns)
{
    static const char *const units[] = {"us", "ms", "s"};
    struct amount_text amount;
    size_t unit = 0;
    uint64_t hundredths = (ns + 5) / 10;
    for (; hundredths >= 100000 && unit + 1 < sizeof units / sizeof *units; unit++)
        hundredths = (hundredths + 500) / 1000;
    if (ns < 1000)
        snprintf(amount.text, sizeof amount.text, "%" PRIu64 " ns", ns);
    else
        snprintf(amount.text, sizeof amount.text, "%" PRIu64 ".%02u %s", hundredths / 100, (unsigned)(hundredths % 100),
                 units[unit]);
    return amount;
}
