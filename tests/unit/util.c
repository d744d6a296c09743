// SPDX-License-Identifier: MIT
#include <errno.h>
#include <jansson.h>
#include <locale.h>
#include <string.h>

#include "unit.h"
#include "util/bitset.h"
#include "util/command_line.h"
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

static void a_bitset_agrees_with_an_array(void **state)
{
	bool expected[5000] = { 0 };
	struct bitset set = { 0 };

	for (int round = 0; round < 10000; round++) {
		uint64_t number = random_below(5000);

		assert_int_equal(bitset_has(&set, number), expected[number]);
		assert_int_equal(bitset_add(&set, number), 0);
		expected[number] = true;
	}
	assert_false(bitset_has(&set, UINT64_MAX));
	bitset_clear(&set);
}

#define LONG_PATH "/usr/lib/gcc/x86_64-linux-gnu/12/cc1"

static void a_shortened_step_keeps_its_program_and_its_last_words(void **state)
{
	static const struct {
		const char *words[5];
		bool truncated;
		const char *line;
	} cases[] = {
		{ { "cc", "-c", "a.c" }, false, "cc -c a.c" },
		{ { "cc", "-c", "a.c" }, true, "cc -c a.c ..." },
		{ { "cc", "-DA_VERY_LONG_FLAG_INDEED=1", "-c", "a.c" }, false, "cc ... -c a.c" },
		{ { "/my dir/cc", "-DA_VERY_LONG_FLAG=1", "a\n" }, false, "/my dir/cc ... a\\x0a" },
		{ { LONG_PATH, "a.c" }, false, ".../cc1 a.c" },
		{ { LONG_PATH, LONG_PATH }, false, ".../cc1 ...64-linux-gnu/12/cc1" },
		{ { "a-name-that-is-wider-than-the-line", "x" },
		  false,
		  "a-name-that-is-wider-than-t..." },
		{ { NULL }, false, "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t count = 0;
		char *line;

		while (cases[i].words[count])
			count++;
		line = command_line_keep_end(cases[i].words, count, cases[i].truncated, 30);
		assert_string_equal(line, cases[i].line);
		free(line);
	}
}

static void a_shortened_target_keeps_its_program_and_its_first_words(void **state)
{
	char out[32];

	assert_string_equal(command_line_keep_start(out, sizeof(out), "/bin/make -j2", 13),
			    "/bin/make -j2");
	assert_string_equal(command_line_keep_start(out, sizeof(out), "/bin/make -j2 all", 13),
			    "/bin/make -j2...");
	assert_string_equal(command_line_keep_start(out, sizeof(out), LONG_PATH " -O2 -c a.c", 14),
			    ".../cc1 -O2 -c...");
	assert_string_equal(command_line_keep_start(out, sizeof(out), LONG_PATH "/", 14),
			    ".../cc1/");
	/* The buffer can be full before the columns are. */
	assert_string_equal(command_line_keep_start(out, 16, "echo 0123456789", 60),
			    "echo 0123456...");
}

static void any_step_fits_its_columns(void **state)
{
	static const char *const pieces[] = { "/", "ab", " ", "\xff", "\xe6\x97\xa5", "\xcc\x81" };

	setlocale(LC_CTYPE, "C.UTF-8");
	for (int round = 0; round < 3000; round++) {
		char words[3][128] = { "" }, *line;

		for (int word = 0; word < 3; word++) {
			char *end = words[word];

			for (uint64_t left = random_below(30); left; left--)
				end = stpcpy(end, pieces[random_below(ARRAY_SIZE(pieces))]);
		}
		line = command_line_keep_end((const char *[]){ words[0], words[1], words[2] },
					     1 + random_below(3), round % 2, 40);
		assert_in_range(text_width(line), 0, 40);
		free(line);
	}
}

static void long_text_loses_its_middle_at_whole_characters(void **state)
{
	char out[24];

	assert_string_equal(text_format(out, sizeof(out), "%s: gone", "/a/short/path.txt"),
			    "/a/short/path.txt: gone");
	assert_string_equal(text_format(out, sizeof(out), "%s: gone", "/a/longer/path.txt"),
			    "/a/longe...xt: gone");
	assert_string_equal(text_format(out, sizeof(out), "%s: gone", "日本語日本語日本語"),
			    "日本...語: gone");
}

UNIT_MAIN(cmocka_unit_test(long_text_loses_its_middle_at_whole_characters),
	  cmocka_unit_test(a_bitset_agrees_with_an_array),
	  cmocka_unit_test(a_shortened_step_keeps_its_program_and_its_last_words),
	  cmocka_unit_test(a_shortened_target_keeps_its_program_and_its_first_words),
	  cmocka_unit_test(any_step_fits_its_columns), cmocka_unit_test(durations_are_read_exactly),
	  cmocka_unit_test(durations_are_short_and_have_a_unit), cmocka_unit_test(escaping),
	  cmocka_unit_test(any_bytes_become_valid_text),
	  cmocka_unit_test(a_map_agrees_with_an_array))
