#include "outside/report/amounts.h"

#include "core/base/macros.h"

#include <inttypes.h>
#include <stdbool.h>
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
    for (; hundredths >= 100000 && unit + 1 < LENGTH_OF(units); unit++)
        hundredths = (hundredths + 500) / 1000;
    if (ns < 1000)
        snprintf(amount.text, sizeof amount.text, "%" PRIu64 " ns", ns);
    else
        snprintf(amount.text, sizeof amount.text, "%" PRIu64 ".%02u %s", hundredths / 100, (unsigned)(hundredths % 100),
                 units[unit]);
    return amount;
}

static const struct time_unit {
    double seconds;
    const char *name, *one;
} time_units[] = {{1, "s", "a second"}, {60, "min", "a minute"}, {3600, "h", "an hour"}, {86400, "days", "a day"}};

static struct amount_text rough_text(double amount, const char *unit)
{
    struct amount_text text;
    snprintf(text.text, sizeof text.text, "%.*f %s", (amount < 9.95) + (amount < 0.995), amount, unit);
    return text;
}

struct amount_text span_text(double seconds)
{
    const struct time_unit *unit = &time_units[LENGTH_OF(time_units) - 1];
    while (unit > time_units && seconds < 2 * unit->seconds)
        unit--;
    return rough_text(seconds / unit->seconds, unit->name);
}

struct amount_text rate_text(double per_second)
{
    const struct time_unit *unit = time_units;
    while (unit < &time_units[LENGTH_OF(time_units) - 1] && per_second * unit->seconds < 1)
        unit++;
    return rough_text(per_second * unit->seconds, unit->one);
}

struct amount_text size_text(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    double amount = (double)bytes;
    for (; amount >= 1024 && unit + 1 < LENGTH_OF(units); unit++)
        amount /= 1024;
    struct amount_text size;
    bool needs_decimal = amount < 100 && amount != (double)(uint64_t)amount;
    snprintf(size.text, sizeof size.text, "%.*f %s", needs_decimal, amount, units[unit]);
    return size;
}
