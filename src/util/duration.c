// SPDX-License-Identifier: MIT
#include "util/duration.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "util/util.h"

#define LONGEST_NS (NS_PER_S * 3600 * 24 * 3653)

static const struct unit {
	const char *name;
	uint64_t ns;
} units[] = {
	{ "ns", 1 },	   { "us", NS_PER_US },	   { "ms", NS_PER_MS },
	{ "s", NS_PER_S }, { "m", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S },
};

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

int duration_parse(const char *text, uint64_t bare_ns, uint64_t *ns)
{
	const char *suffix = text + strspn(text, "0123456789.");
	const char *point = memchr(text, '.', (size_t)(suffix - text));
	uint64_t unit = *suffix ? 0 : bare_ns;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(suffix, units[i].name))
			unit = units[i].ns;
	if (!unit || suffix - text == (point ? 1 : 0) || (point && strchr(point + 1, '.')))
		return -EINVAL;

	for (*ns = 0; isdigit((unsigned char)*text); text++) {
		*ns = *ns * 10 + (uint64_t)(*text - '0') * unit;
		if (*ns > LONGEST_NS)
			return -ERANGE;
	}
	for (text += point != NULL; text < suffix; text++) {
		unit /= 10;
		*ns += (uint64_t)(*text - '0') * unit;
	}
	return 0;
}

char *duration_format(char out[DURATION_SIZE], uint64_t ns)
{
	const struct unit *unit = units;
	double value = (double)ns;

	while (value >= 999.5 && unit < &units[ARRAY_SIZE(units) - 1])
		value = (double)ns / (double)(++unit)->ns;
	snprintf(out, DURATION_SIZE, "%.*f%s",
		 unit == units ? 0 : (value < 9.995) + (value < 99.95), value,
		 ns ? unit->name : "");
	return out;
}

char *duration_exact(char out[DURATION_SIZE], uint64_t ns)
{
	const struct unit *unit = &units[ARRAY_SIZE(units) - 1];

	while (unit > units && ns % unit->ns)
		unit--;
	snprintf(out, DURATION_SIZE, "%llu%s", (unsigned long long)(ns / unit->ns), unit->name);
	return out;
}

char *duration_words(char out[DURATION_SIZE], uint64_t ns)
{
	const struct unit *unit = &units[ARRAY_SIZE(units) - 1];

	while (unit > units && (ns < unit->ns || (unit->ns > NS_PER_S && ns % unit->ns)))
		unit--;
	snprintf(out, DURATION_SIZE, "%g %s", (double)ns / (double)unit->ns,
		 strcmp(unit->name, "m") ? unit->name : "min");
	return out;
}

char *date_format(char out[DATE_SIZE], uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm utc;
	size_t used = strftime(out, DATE_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));

	snprintf(out + used, DATE_SIZE - used, ".%06lluZ", ns % NS_PER_S / NS_PER_US);
	return out;
}

int date_parse(const char *text, uint64_t *ns)
{
	struct tm date = { 0 }, zone = { 0 };
	uint64_t fraction = 0, unit = NS_PER_S;
	time_t seconds;

	text = strptime(text, "%Y-%m-%dT%H:%M:%S", &date);
	if (text && *text == '.')
		while (isdigit((unsigned char)*++text))
			fraction += (uint64_t)(*text - '0') * (unit /= 10);
	text = text ? strptime(text, "%z", &zone) : NULL;
	seconds = timegm(&date) - zone.tm_gmtoff;
	if (!text || *text || (uint64_t)seconds >= UINT64_MAX / NS_PER_S)
		return -EINVAL;
	*ns = (uint64_t)seconds * NS_PER_S + fraction;
	return 0;
}
