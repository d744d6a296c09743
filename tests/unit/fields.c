// SPDX-License-Identifier: MIT
/* The fields that descriptors name are in their records' types, and a wrong one is caught. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/views.h"
#include "records/framing.h"
#include "unit.h"

static void assert_has(const struct record_type *type, enum field_id field)
{
	assert_non_null(type);
	if (field && !type_has(type, field))
		fail_msg("%s has no field %s", type_names[type->id], field_names[field]);
}

static void check_layout(const struct record_type *type, const struct layout *layout)
{
	const enum field_id fields[] = {
		layout->with,	    layout->without,	 layout->nonzero,    layout->also_keep,
		layout->percent_of, layout->caption,	 layout->rank_by[0], layout->rank_by[1],
		layout->rank_by[2], layout->merge_by[0], layout->merge_by[1]
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		assert_has(type, fields[i]);
	for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++)
		assert_has(type, layout->columns[i].field);
}

/* The types of a presenter's rows are its own. Their fields are checked as the rows are drawn. */
static void layouts_name_fields_of_their_types(void **state)
{
	for (const struct view *const *view = all_views; *view; view++) {
		for (const struct layout *layout = (*view)->layouts; layout && layout->type;
		     layout++) {
			const struct record_type *type = record_type_of(all_views, layout->type);

			if (type)
				check_layout(type, layout);
			else
				assert_non_null((*view)->presenter.put);
		}
	}
}

static void metrics_name_fields_of_their_types(void **state)
{
	for (const struct view *const *view = all_views; *view; view++) {
		for (const struct metric *one = (*view)->metrics; one && one->name; one++) {
			const struct record_type *type = record_type_of(all_views, one->type);

			assert_has(type, one->field);
			for (size_t i = 0; i < METRIC_MAX_LABELS; i++)
				assert_has(type, one->labels[i].field);
		}
	}
}

static void comparison_rules_name_fields_of_their_types(void **state)
{
	u32 used = 0, titled = 0;

	for (const struct view *const *view = all_views; *view; view++) {
		for (const struct comparison *one = (*view)->comparisons; one && one->type; one++) {
			const struct record_type *type = record_type_of(all_views, one->type);

			if (one->named_by)
				assert_has(type, one->named_by);
			assert_int_equal(one->rules[MAX_COMPARE_RULES].field, F_NONE);
			for (size_t i = 0; one->rules[i].field; i++) {
				if (one->rules[i].flags & RULE_DERIVED) /* no record has it */
					continue;
				assert_has(type, one->rules[i].field);
				assert_has(type, one->rules[i].weighed_by);
			}
			assert_false(one->title && titled >> one->table & 1);
			titled |= (u32)(one->title != NULL) << one->table;
			used |= 1U << one->table;
		}
	}
	/* Each table has one title, and their positions have no gap. */
	assert_int_equal(used, titled);
	assert_int_equal(used & (used + 1), 0);
}

static void a_misplaced_field_aborts_only_under_the_tests(void **state)
{
	struct record end = { &end_type };
	pid_t child;
	int status;

	unsetenv("PROCSTAT_STRICT");
	record_set(&end, F_pid, value_number(7));
	assert_int_equal(record_number(&end, F_pid), 0);
	setenv("PROCSTAT_STRICT", "1", true);
	assert_int_equal(record_find(&end, F_pid)->state, VALUE_ABSENT);
	child = fork();
	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		close(STDERR_FILENO);
		_exit((int)record_number(&end, F_pid));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

UNIT_MAIN(cmocka_unit_test(layouts_name_fields_of_their_types),
	  cmocka_unit_test(metrics_name_fields_of_their_types),
	  cmocka_unit_test(comparison_rules_name_fields_of_their_types),
	  cmocka_unit_test(a_misplaced_field_aborts_only_under_the_tests))
