// SPDX-License-Identifier: MIT
#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "unit.h"
#include "util/duration.h"
#include "util/map.h"
#include "util/text.h"
#include "util/util.h"

static void durations_are_read_exactly(void **state)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} good[] = { { "250ms", 250000000 }, { "20us", 20000 },	   { "1.5m", 90 * NS_PER_S },
		     { "0.07", 70000000 },   { ".5s", 500000000 }, { "1h", 3600 * NS_PER_S } };
	static const char *const bad[] = { "",	   ".",	  "s",	"-1",  "1e3",
					   "1..2", "2 s", "1d", "inf", "1,5" };
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_int_equal(duration_parse(good[i].text, NS_PER_S, &ns), 0);
		assert_int_equal(ns, good[i].ns);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(duration_parse(bad[i], NS_PER_S, &ns), -EINVAL);
	assert_int_equal(duration_parse("2", 0, &ns), -EINVAL);
	assert_int_equal(duration_parse("99999999999999999999999h", 0, &ns), -ERANGE);
}

static void durations_are_short_and_have_a_unit(void **state)
{
	char out[DURATION_SIZE];

	assert_string_equal(duration_format(out, 0), "0");
	assert_string_equal(duration_format(out, 999), "999ns");
	assert_string_equal(duration_format(out, 2414000), "2.41ms");
	assert_string_equal(duration_format(out, 999600), "1.00ms");
	assert_string_equal(duration_format(out, 99960000), "100ms");
	assert_string_equal(duration_format(out, 86400 * NS_PER_S), "24.0h");
	assert_string_equal(duration_words(out, 90 * NS_PER_S), "90 s");
	assert_string_equal(duration_words(out, 120 * NS_PER_S), "2 min");
	for (int i = 0; i < 10000; i++)
		assert_in_range(
			strlen(duration_format(out, random_below(2ULL << random_below(39)))), 1, 6);
}

static void escaping(void **state)
{
	char out[64];

	assert_string_equal(text_escape(out, sizeof(out), "a\tb\x7f\xc3\xa9\xc3"),
			    "a\\x09b\\x7f\xc3\xa9\\xc3");
	assert_string_equal(text_escape(out, sizeof(out), "\xe2\x80\xa8"), "\\xe2\\x80\\xa8");
	assert_string_equal(text_to_utf8(out, sizeof(out), "\n\xc0\xaf\xed\xa0\x80"),
			    "\n\\xc0\\xaf\\xed\\xa0\\x80");
	assert_string_equal(text_escape(out, 6, "ab\033"), "ab");
}

static void any_bytes_become_valid_text(void **state)
{
	static const unsigned char likely[] = { 0x80, 0x8f, 0x90, 0xa0, 0xbf,
						0xc2, 0xe0, 0xed, 0xf0, 0xf4 };

	for (int round = 0; round < 20000; round++) {
		char raw[9] = "", out[ESCAPED_SIZE(8)];
		json_t *as_is, *made_valid;

		for (int i = 0; i < 8; i++)
			raw[i] = (char)(random_below(3) ? likely[random_below(sizeof(likely))] :
							  random_below(256));
		as_is = json_string(raw);
		made_valid = json_string(text_to_utf8(out, sizeof(out), raw));
		assert_non_null(made_valid);
		assert_int_equal(as_is != NULL, !strcmp(raw, out));
		for (const char *at = text_escape(out, sizeof(out), raw); *at; at++)
			assert_true((unsigned char)*at >= ' ');
		json_decref(as_is);
		json_decref(made_valid);
	}
}

static void a_map_agrees_with_an_array(void **state)
{
	static char values[500];
	void *expected[500] = { 0 };
	struct map map = { 0 };

	for (int round = 0; round < 50000; round++) {
		uint64_t key = random_below(500);

		assert_ptr_equal(map_get(&map, key / 7, key % 7), expected[key]);
		if (random_below(2)) {
			expected[key] = &values[random_below(500)];
			assert_int_equal(map_put(&map, key / 7, key % 7, expected[key]), 0);
		} else {
			assert_ptr_equal(map_remove(&map, key / 7, key % 7), expected[key]);
			expected[key] = NULL;
		}
	}
	map_clear(&map, NULL);
}

UNIT_MAIN(cmocka_unit_test(durations_are_read_exactly),
	  cmocka_unit_test(durations_are_short_and_have_a_unit), cmocka_unit_test(escaping),
	  cmocka_unit_test(any_bytes_become_valid_text),
	  cmocka_unit_test(a_map_agrees_with_an_array))
