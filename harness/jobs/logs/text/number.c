#include "jobs/logs/text/number.h"

#include "core/base/alloc.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_DIGITS = 40 };

/* Whether it stands before three digits, or before two and a further group, as in India. */
static bool is_group_mark(const char *mark, char decimal)
{
    if (!*mark || !strchr(decimal == '.' ? ", '_" : ". '_", *mark))
        return false;
    size_t digits = 0;
    while (digits < 4 && is_digit(mark[1 + digits]))
        digits++;
    return digits == 3 || (digits == 2 && *mark == ',' && mark[3] == ',');
}

static const char *read_whole_part(const char *at, char decimal, double *value)
{
    const char *start = at;
    for (; is_digit(*at) && at - start < MAX_DIGITS; at++)
        *value = *value * 10 + (*at - '0');
    if (!*at || at == start || at - start > 3 || *start == '0')
        return at;
    while (at - start < MAX_DIGITS && is_group_mark(at, decimal))
        for (at++; is_digit(*at); at++)
            *value = *value * 10 + (*at - '0');
    return at;
}

bool number_parse(const char *text, char decimal, struct number *number)
{
    bool is_negative = *text == '-';
    const char *at = text + (*text == '-' || *text == '+' || *text == '\'');
    if (!is_digit(*at) && !(*at == decimal && is_digit(at[1])))
        return false;
    double value = 0;
    double divisor = 1;
    at = read_whole_part(at, decimal, &value);
    if (*at == decimal) {
        for (at++; is_digit(*at) && divisor < 1e40; at++) {
            value = value * 10 + (*at - '0');
            divisor *= 10;
        }
    }
    double factor = 1;
    if ((*at == 'e' || *at == 'E') && is_digit(at[at[1] == '+' || at[1] == '-' ? 2 : 1])) {
        char *end;
        double exponent = (double)strtol(at + 1, &end, 10);
        if (fabs(exponent) > MAX_DIGITS)
            return false;
        factor = pow(10, exponent);
        at = end;
    }
    while (*at == ' ')
        at++;
    number->value = (is_negative ? -value : value) * factor / divisor;
    number->resolution = factor / divisor;
    number->suffix = at;
    return !*at || is_unit(at);
}

bool looks_like_number(const char *text)
{
    struct number number;
    return number_parse(text, '.', &number) || number_parse(text, ',', &number);
}

static bool is_among_in_any_case(const char *word, const char *const *words)
{
    for (; *words; words++)
        if (strcasecmp(word, *words) == 0)
            return true;
    return false;
}

double bytes_in(const char *unit)
{
    static const char letters[] = "bkmgtp";
    static const char *const prefixes[] = {"", "kilo", "mega", "giga", "tera", "peta"};
    static const char *const endings[] = {"ib", "b", "", "i", "o", "byte", "bytes", NULL};
    const char *letter = *unit ? strchr(letters, tolower((unsigned char)*unit)) : NULL;
    if (!letter)
        return 0;
    size_t power = (size_t)(letter - letters);
    size_t length = strlen(prefixes[power]);
    bool is_short = power ? is_among_in_any_case(unit + 1, endings) : !unit[1];
    if (is_short || (strncasecmp(unit, prefixes[power], length) == 0 &&
                     is_among_in_any_case(unit + length, endings + 5)))
        return (double)(1ULL << (10 * power));
    return 0;
}

double seconds_in(const char *unit)
{
    static const struct {
        double seconds;
        const char *names[7];
    } units[] = {
        {1, {"s", "sec", "secs", "second", "seconds"}},
        {1e-3, {"ms", "msec", "millis", "milliseconds"}},
        {1e-6, {"us", "µs", "\xB5s", "usec", "micros", "microseconds"}},
        {1e-9, {"ns", "nsec", "nanos", "nanoseconds"}},
        {60, {"min", "mins", "minute", "minutes"}},
        {3600, {"h", "hr", "hrs", "hour", "hours"}},
        {86400, {"d", "day", "days"}},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (is_among_in_any_case(unit, units[i].names))
            return units[i].seconds;
    return 0;
}

bool is_unit(const char *word)
{
    static const char *const others[] = {"%", "W", "C", "°C", "\260C", "MHz", NULL};
    return bytes_in(word) > 0 || is_among_in_any_case(word, others) || seconds_in(word) > 0;
}
