// SPDX-License-Identifier: MIT
/*
 * Lists real programs and reads each line back, as -f and --chain would. PROCSTAT_LISTED names a
 * program to take in place of the workloads.
 */
#include "names/func_pattern.h"
#include "names/listing.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "names/probe_spec.h"
#include "unit.h"
#include "util/map.h"
#include "util/text.h"

#define AWKWARD_PATH "/opt/a b:c,d #(e/new\nline u"

static struct object *open_program(struct scope *scope, const char *path)
{
	struct object *object = NULL;
	struct error error;

	*scope = (struct scope){ .proc = -1 };
	assert_int_equal(scope_adopt(scope, open(path, O_RDONLY), AWKWARD_PATH, &object, &error),
			 0);
	object->program = true;
	assert_int_equal(object_read_symbols(object, -1), 0);
	return object;
}

/* The workloads are built beside this program's directory. */
static const char *workload(const char *name)
{
	static char path[PATH_MAX + 64];
	char own[PATH_MAX];

	assert_non_null(realpath("/proc/self/exe", own));
	snprintf(path, sizeof(path), "%.*s../workloads/%s", (int)(text_basename(own) - own), own,
		 name);
	return path;
}

/* The address of the one function among @matches, which it frees. */
static u64 only_function(struct vec *matches, const char *line)
{
	const struct match *match;
	u64 address = 0;

	vec_for_each(match, matches) {
		if (address && match->entry->address != address)
			fail_msg("%s also means %s", line, match->symbol);
		address = match->entry->address;
	}
	if (!address)
		fail_msg("%s means no function", line);
	vec_clear(matches, match_free);
	return address;
}

/* -f hands a probe's parts to the same search as --chain, so one search checks both. */
static u64 read_back(struct scope *scope, const char *line)
{
	struct vec matches = { 0 }, steps = { 0 };
	const struct probe_spec *followed, *last;
	struct error error;
	char *chain;

	assert_true(asprintf(&chain, "%s -> %s", line, line) > 0);
	assert_int_equal(probe_steps_parse(chain, strlen(chain), "chain", &steps, &error), 0);
	assert_int_equal(steps.count, 2);
	followed = ((struct vec *)steps.items[0])->items[0];
	last = ((struct vec *)steps.items[1])->items[0];
	assert_string_equal(followed->text, last->text);
	probe_steps_release(&steps);
	free(chain);
	match_pattern(scope, line, &matches, &error);
	return only_function(&matches, line);
}

/* Each line means one function, and each function that fits @pattern has a line. */
static void assert_round_trip(const char *path, const char *pattern)
{
	struct vec matches = { 0 }, lines = { 0 };
	struct map reached = { 0 };
	const struct match *match;
	struct scope scope;
	struct error error;
	char *line;

	open_program(&scope, path);
	assert_int_equal(match_pattern(&scope, pattern, &matches, &error), 0);
	assert_int_equal(listing_add_functions(&scope, &matches, &lines), 0);
	vec_for_each(line, &lines)
		assert_int_equal(map_put(&reached, read_back(&scope, line), 0, line), 0);
	vec_for_each(match, &matches) {
		if (!map_get(&reached, match->entry->address, 0))
			fail_msg("no line means %s", match->symbol);
	}
	map_clear(&reached, NULL);
	vec_clear(&matches, match_free);
	vec_clear(&lines, free);
	scope_release(&scope);
}

static void each_line_means_one_function(void **state)
{
	static const char *const programs[] = { "spelled", "spelled-mini", "throw", "libshelf.so.1",
						"go-table" };
	const char *given = getenv("PROCSTAT_LISTED");

	if (given) {
		assert_round_trip(given, "*");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		assert_round_trip(workload(programs[i]), "*");
	assert_round_trip(workload("spelled-go"), "main.*");
	assert_round_trip(workload("spelled-go-stripped"), "main.*");
}

static bool is_abi0(const struct symbol *symbol)
{
	return strstr(symbol->name, GO_ABI0);
}

static void go_s_table_agrees_with_its_symbols(void **state)
{
	struct scope whole, stripped;
	const struct object *named = open_program(&whole, workload("spelled-go"));
	const struct object *tabled = open_program(&stripped, workload("spelled-go-stripped"));
	const struct symbol *symbol;

	vec_for_each(symbol, &named->symbols) {
		const struct symbol *twin = object_symbol_at(tabled, symbol->address);

		/* The linker's markers are no functions. */
		if (!symbol->size || !strncmp(symbol->name, "go:", 3))
			continue;
		assert_non_null(twin);
		assert_int_equal(twin->address, symbol->address);
		assert_int_equal(twin->size, symbol->size);
		assert_true(is_abi0(twin) || !is_abi0(symbol));
		if (!strncmp(symbol->name, "main.", 5) ||
		    !strncmp(symbol->name, "runtime.malloc", 14))
			assert_int_equal(is_abi0(twin), is_abi0(symbol));
		if (!strchr(symbol->name, '[') && strncmp(symbol->name, "type", 4) != 0 &&
		    is_abi0(twin) == is_abi0(symbol))
			assert_string_equal(twin->name, symbol->name);
	}
	assert_true(tabled->symbols.count > 500);
	scope_release(&whole);
	scope_release(&stripped);
}

static void a_newer_go_keeps_its_text_s_address_elsewhere(void **state)
{
	static const char *const names[] = { "main.step", "main.step.abi0", "main.spin.abi0" };
	struct scope scope;
	const struct object *object = open_program(&scope, workload("go-table"));

	assert_int_equal(object->symbols.count, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct symbol *symbol = object->symbols.items[i];

		assert_string_equal(symbol->name, names[i]);
		assert_int_equal(symbol->address, object->entry + 16 * (i + 1));
	}
	scope_release(&scope);
}

UNIT_MAIN(cmocka_unit_test(each_line_means_one_function),
	  cmocka_unit_test(go_s_table_agrees_with_its_symbols),
	  cmocka_unit_test(a_newer_go_keeps_its_text_s_address_elsewhere))
