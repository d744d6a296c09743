// SPDX-License-Identifier: MIT
/* Chains as people write and save them. */
#include "names/probe_spec.h"

#include <stdio.h>
#include <string.h>

#include "unit.h"

#define CLEAN "usdt:/bin/db:posix:write;kprobe:a,kprobe:b;uretprobe:ns::f(int, char);"

/* The steps as "A,B;C;", or the error's cause. */
static const char *parse(const char *text)
{
	static char out[4096];
	struct vec steps = { 0 };
	const struct probe_spec *spec;
	const struct vec *step;
	struct error error;
	char *end = out;

	*end = '\0';
	if (probe_steps_parse(text, strlen(text), "f", &steps, &error))
		stpcpy(out, error.cause);
	else
		vec_for_each(step, &steps) {
			vec_for_each(spec, step)
				end = stpcpy(stpcpy(end, spec->text), ",");
			end[-1] = ';';
		}
	probe_steps_release(&steps);
	return out;
}

static const char *one_of(const char *const *texts, size_t count)
{
	return texts[random_below(count)];
}

static void stray_space_changes_nothing(void **state)
{
	static const char *const blanks[] = { "", "", " ", "\t", "  \t ", "\xc2\xa0" };
	static const char *const breaks[] = {
		"\n", "\r\n", "\r",	  "\n\n",     " # a -> b, c\r\n",
		"->", "->\n", "\r\n\t->", "\n#\n->\n"
	};
	static const char *const commas[] = { ",", ",\n", "\r\n," };
	static const char *const tokens[] = { "usdt",
					      ":",
					      "/bin/db",
					      ":",
					      "posix",
					      ":",
					      "write",
					      ";",
					      "k",
					      ":",
					      "a",
					      ",",
					      "kprobe",
					      ":",
					      "b",
					      ";",
					      "ur",
					      ":",
					      "ns::f(int, char)" };

	for (int round = 0; round < 2000; round++) {
		char text[1024], *end = stpcpy(stpcpy(text, random_below(2) ? "\xef\xbb\xbf" : ""),
					       random_below(2) ? "# title\n" : "");

		for (size_t i = 0; i < ARRAY_SIZE(tokens); i++) {
			end = stpcpy(end, one_of(blanks, ARRAY_SIZE(blanks)));
			end = stpcpy(end, *tokens[i] == ';' ? one_of(breaks, ARRAY_SIZE(breaks)) :
					  *tokens[i] == ',' ? one_of(commas, ARRAY_SIZE(commas)) :
							      tokens[i]);
		}
		stpcpy(stpcpy(end, one_of(blanks, ARRAY_SIZE(blanks))),
		       random_below(2) ? one_of(breaks, 5) : "");
		assert_string_equal(parse(text), CLEAN);
	}
}

static void names_keep_what_is_quoted_or_bracketed(void **state)
{
	assert_string_equal(parse("u:\"a::operator->\" -> u:map<int, T<U>>::at -> u:main.(*T).f"),
			    "uprobe:a::operator->;uprobe:map<int, T<U>>::at;uprobe:main.(*T).f;");
	assert_string_equal(parse("u:\"/a:b #c\":f"), "uprobe:/a:b #c:f;");
}

static void cxx_names_need_no_quotes(void **state)
{
	static const char *const names[] = {
		"a::name[abi:cxx11]()",	      "main::{lambda(int)#1}::operator()(int) const",
		"a::operator->() const",      "a::operator,(int)",
		"bool operator< <int>(a, b)", "operator<<(a&, int)",
		"main.Map[int,string]",	      "f::<fn(u8) -> u8>::{closure#0}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char text[256], wanted[256];

		snprintf(text, sizeof(text), "u:%s,k:a->u:%s # [c]", names[i], names[i]);
		snprintf(wanted, sizeof(wanted), "uprobe:%s,kprobe:a;uprobe:%s;", names[i],
			 names[i]);
		assert_string_equal(parse(text), wanted);
	}
	assert_string_equal(parse("u:operator->u:operator,u:f[* -> u:g[ab]"),
			    "uprobe:operator;uprobe:operator,uprobe:f[*;uprobe:g[ab];");
}

static void assert_written_as(const char *path, const char *name, const char *wanted)
{
	char *text = probe_spec_format(
		&(struct probe_parts){ .kind = SPEC_UPROBE, .path = path, .name = name });

	assert_string_equal(text, wanted);
	free(text);
}

static void a_probe_is_written_with_the_quotes_that_it_needs(void **state)
{
	assert_written_as("/a b/c", "f(int, char*)", "uprobe:/a b/c:f(int, char*)");
	assert_written_as("/a:b,c", "f", "uprobe:\"/a:b,c\":f");
	assert_written_as("/plan u", "f", "uprobe:\"/plan u\":f");
	assert_written_as("/a", "type:.eq.T", "uprobe:/a:\"type:.eq.T\"");
	assert_written_as("/a\n", "\"\\x41\xff", "uprobe:\"/a\\x0a\":\"\\x22\\x5cx41\\xff\"");
}

static char *random_part(char *out)
{
	static const char *const pieces[] = { "a",    " ",	  ":", ",",	  "-",	">", "<",
					      "(",    ")",	  "[", "]",	  "{",	"}", "#",
					      "\"",   "\\",	  "x", "41",	  "\t", "u", "\n",
					      "\xff", "\xc2\xa0", "@", "operator" };
	char *end = out;

	for (size_t count = 1 + random_below(6); count; count--)
		end = stpcpy(end, one_of(pieces, ARRAY_SIZE(pieces)));
	return out;
}

static void any_probe_that_is_written_reads_back(void **state)
{
	for (int round = 0; round < 4000; round++) {
		char path[64], name[64], chain[1024];
		struct probe_parts parts = { .kind = SPEC_UPROBE,
					     .path = random_part(path),
					     .name = random_part(name) };
		char *text = probe_spec_format(&parts);
		struct vec steps = { 0 };
		const struct vec *step;
		struct error error;

		snprintf(chain, sizeof(chain), "%s\n%s", text, text);
		assert_int_equal(probe_steps_parse(chain, strlen(chain), "f", &steps, &error), 0);
		assert_int_equal(steps.count, 2);
		vec_for_each(step, &steps) {
			const struct probe_spec *spec = step->items[0];

			assert_string_equal(spec->path, path);
			assert_string_equal(spec->name, name);
		}
		probe_steps_release(&steps);
		free(text);
	}
}

static void an_error_gives_line_and_column(void **state)
{
	static const char *const cases[][2] = {
		{ "u:a ->", "f, line 1, column 7: a probe is missing" },
		{ "u:a\r\n-> -> u:b", "f, line 2, column 4: a probe is missing" },
		{ "\xef\xbb\xbfu:\xc3\xa9, x:b", "f, line 1, column 6: x is no kind of probe" },
		{ "u:a\r\rt:b", "f, line 3, column 1: this probe lacks a part" },
		{ "k:a k:b",
		  "f, line 1, column 1: this probe has too many parts, or the next lacks its -> or comma" },
		{ "u:a u:b",
		  "f, line 1, column 1: this probe has too many parts, or the next lacks its -> or comma" },
		{ "u:a\n  usdt:p: ", "f, line 2, column 3: this probe has an empty part" },
		{ "u:f(int\nu:g", "f, line 1, column 3: a quote or a bracket is left open" },
		{ "u:a\x1b", "f, line 1, column 4: a control character" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(parse(cases[i][0]), cases[i][1]);
}

static void limits_are_refused(void **state)
{
	char text[2048] = "", *end = text;

	for (int step = 0; step < 16; step++)
		end = stpcpy(end, "k:a\n");
	assert_int_equal(strlen(parse(text)), 16 * strlen("kprobe:a;"));
	stpcpy(end, "k:a");
	assert_string_equal(parse(text),
			    "f, line 17, column 1: the chain has more than the limit of 16 steps");
	memset(stpcpy(text, "k:"), 'a', 1500);
	assert_non_null(strstr(parse(text), "longer than the limit"));
}

UNIT_MAIN(cmocka_unit_test(stray_space_changes_nothing),
	  cmocka_unit_test(names_keep_what_is_quoted_or_bracketed),
	  cmocka_unit_test(cxx_names_need_no_quotes),
	  cmocka_unit_test(a_probe_is_written_with_the_quotes_that_it_needs),
	  cmocka_unit_test(any_probe_that_is_written_reads_back),
	  cmocka_unit_test(an_error_gives_line_and_column), cmocka_unit_test(limits_are_refused))
