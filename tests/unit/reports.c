// SPDX-License-Identifier: MIT
/* Made-up ledgers through the real views and reports. */
#include <locale.h>
#include <string.h>

#include "account/frames.h"
#include "cli/views.h"
#include "reports/phrases.h"
#include "reports/reports.h"
#include "run/records.h"
#include "unit.h"
#include "util/duration.h"
#include "util/text.h"
#include "views/fields.h"

#define ALL_MEASURED .traced = true, .has_hrtimer = true

extern const struct view cpu_view, func_view;
static const struct view *const views[] = { &cpu_view, NULL };
static struct config config;

static void add(struct ledger *ledger, u32 cpu, u32 pid, const char *comm,
		struct cpu_counters figures)
{
	struct process *process =
		process_find_or_add(&ledger->processes, (struct identity){ 1, pid, pid });
	struct thread *thread =
		config.threads ? thread_find_or_add(&ledger->processes, process, pid) : NULL;

	snprintf(process->comm.text, COMM_SIZE, "%s", comm);
	if (thread)
		*thread = (struct thread){ .tid = pid, .comm = process->comm };
	assert_int_equal(ledger_add_cpu(ledger, process, thread, cpu, &figures), 0);
}

/* Draws one interval of a second, clears the ledger, and returns the text from @from on. */
static const char *draw(struct ledger *ledger, const struct report_ops *format, size_t top,
			const char *from)
{
	static const struct source_ops ops = { "test" };
	static char text[1 << 16];
	struct report report = { format, "", fmemopen(text, sizeof(text), "w"), views, top };
	struct timeframe timeframe = { SCOPE_INTERVAL, NS_PER_S };
	struct target target = { .typed = "target" };
	struct source source = { &ops };
	struct run run = {
		&config, &target, views, all_views, .ledger = *ledger, .source = &source
	};
	struct vec reports = { (void *[]){ &report }, 1 };
	struct output output;

	report.state = calloc(1, format->state_size + 1);
	output_init(&output, &reports, false);
	put_start(&run, &output.sink);
	view_put_records(&cpu_view, &(struct view_context){ &config, ledger, &output.sink },
			 timeframe);
	put_close(&run, timeframe, &ledger->lost, &output.sink);
	if (format->release)
		format->release(report.state);
	free(report.state);
	fclose(report.file);
	ledger_clear(ledger);
	assert_non_null(strstr(text, from));
	return strstr(text, from);
}

static void stap_rounds_down_and_switches_units(void **state)
{
	struct ledger ledger = { ALL_MEASURED };

	add(&ledger, 1, 176, "nginx", (struct cpu_counters){ { 9900000, 0, 0, 711900 } });
	add(&ledger, 1, 155, "nginx",
	    (struct cpu_counters){ { 829000000, 10000000, 0, 19000000 } });
	add(&ledger, 0, 9, "x", (struct cpu_counters){ { 17000000, 0, 0, 10000000 } });
	add(&ledger, 0, 10, "waits", (struct cpu_counters){ .wait_ns = 5 });
	assert_string_equal(draw(&ledger, &stap_report, 0, ""),
			    "Scheduling stats: \n"
			    "CPU  PID     run (%)  hrtimer(ms|%)  comm           \n"
			    "0    9       1        10000          x              \n"
			    "1    155     83       1              nginx          \n"
			    "1    176     <1       711            nginx          \n"
			    "\n");
}

static void truncated_rows_are_summed_in_one(void **state)
{
	struct ledger ledger = { ALL_MEASURED, .lost.counts[LOSS_ROWS] = 2 };

	for (u32 pid = 1; pid <= 3000; pid++)
		add(&ledger, 0, pid, "small", (struct cpu_counters){ { 100000 }, .switches = 1 });
	add(&ledger, 1, 4000, "big",
	    (struct cpu_counters){ { 400000000, 365000000, 31000, 2400000 } });
	add(&ledger, 0, 4001, "starved", (struct cpu_counters){ .wait_ns = 345000000 });
	assert_string_equal(
		draw(&ledger, &text_report, 2, "CPU"),
		"CPU     PID COMM            ONCPU%  RUN% WAIT% HRTIMER    IRQ SOFTIRQ SWITCH\n"
		"  0    4001 starved              0     0  34.5       0      0       0      0\n"
		"  1    4000 big               76.7  40.0     0  2.40ms 31.0us   365ms      0\n"
		"other                         30.0  30.0     0       0      0       0   3000\n"
		"all                          106.7  70.0  34.5  2.40ms 31.0us   365ms   3000\n"
		"Lost: 2 times that a row found no room; its time is in the CPU totals\n\n");
}

static void what_is_not_measured_is_not_zero(void **state)
{
	struct ledger ledger = { 0 };

	add(&ledger, 0, 0, "far", (struct cpu_counters){ { 500000000 } });
	assert_string_equal(
		draw(&ledger, &text_report, 0, "  0  "),
		"  0       - far               50.0     -     0       -      -       -      -\n\n");
	add(&ledger, 0, 0, "far", (struct cpu_counters){ { 500000000 } });
	draw(&ledger, &json_report, 0, "\"run_ns\":null,\"wait_ns\":0,\"hrtimer_ns\":null");
}

static void any_table_fits_80_columns(void **state)
{
	static const char *const names[] = {
		"a", "fifteen-letters", "\xff\xff\xff\xff\xff\xff\xff",
		"\xe6\x97\xa5\xe6\x9c\xac\xe8\xaa\x9e\xe6\x97\xa5\xe6\x9c\xac"
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	for (int round = 0; round < 300; round++) {
		struct ledger ledger = { ALL_MEASURED };
		char *lines, *rest;
		int width = 0;

		config.threads = round % 2;
		for (u32 row = 0; row < 5; row++) {
			struct cpu_counters figures = { .switches = 1ULL << random_below(40) };

			for (int context = 0; context < CPU_CONTEXTS; context++)
				figures.ns[context] = 1ULL << random_below(34);
			add(&ledger, random_below(1024), 1 + random_below(4194304),
			    names[random_below(4)], figures);
		}
		lines = strdup(strchr(draw(&ledger, &text_report, 3, "1.00s\n"), '\n'));
		for (char *line = strtok_r(lines, "\n", &rest); line;
		     line = strtok_r(NULL, "\n", &rest)) {
			width = width ? width : text_width(line);
			assert_int_equal(text_width(line), width);
		}
		assert_in_range(width, 60, 80);
		free(lines);
	}
	config.threads = false;
}

static char footnote[PHRASE_SIZE];

static void put_footnote(struct sink *sink, struct record *record)
{
	assert_true(phrase_loss_footnote(footnote, record, false));
}

static void a_slight_loss_is_a_footnote_with_its_share(void **state)
{
	const struct losses slight = { .counts[LOSS_SWITCHES] = 3, .unseen_ns = 2000000 };
	struct ledger ledger = { ALL_MEASURED, .lost = slight };

	add(&ledger, 0, 1, "busy", (struct cpu_counters){ { 800000000 } });

	put_close(&(struct run){ &config, .all_views = all_views, .ledger = ledger },
		  (struct timeframe){ SCOPE_INTERVAL }, &slight, &(struct sink){ put_footnote });
	assert_string_equal(
		footnote,
		"Lost: nothing of note (3 hidden switches, at most 0.25% of the on-CPU time)");
	assert_null(strstr(draw(&ledger, &text_report, 0, "CPU"), "Lost"));

	ledger = (struct ledger){ ALL_MEASURED, .lost = slight };
	add(&ledger, 0, 1, "quiet", (struct cpu_counters){ { 100000000 } });
	assert_non_null(strstr(draw(&ledger, &text_report, 0, "CPU"), "\nLost: 3 switch"));
}

static struct {
	u64 records, overhead_ns, tail_calls, open;
} summed;

static void sum_function(struct sink *sink, struct record *record)
{
	summed.records++;
	summed.overhead_ns += record_number(record, F_overhead_ns);
	summed.tail_calls += record_number(record, F_tail_calls);
	summed.open += record_number(record, F_open);
}

/*
 * Each interval gets one count, as when it ends in the middle of a hook. The count of entries is
 * in no field, so its interval has no record.
 */
static void a_figure_that_is_parted_from_its_call_is_in_its_interval(void **state)
{
	static struct function function = { "cut", "cut", "program" };
	static struct bucket_room room;
	const u64 subjects[] = { function_traps_subject(0, TRAP_STEPPED), tail_calls_subject(0),
				 entries_subject(0), open_calls_subject(0) };
	struct config probed = { .plan.functions = { (void *[]){ &function }, 1 } };
	struct ledger ledger = { .probes.trap_ns[TRAP_STEPPED] = 3511 };
	struct view_context context = { &probed, &ledger, &(struct sink){ sum_function }, &room };

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		assert_int_equal(distribution_add(ledger_latencies(&ledger, subjects[i]),
						  (struct sample){ 1 }, (struct linear_scale){ 0 }),
				 0);
		func_view.put_records(&context, (struct timeframe){ SCOPE_INTERVAL, NS_PER_S });
		assert_int_equal(ledger_rotate(&ledger), 0);
	}
	ledger_clear(&ledger);
	assert_int_equal(summed.overhead_ns, 3511);
	assert_int_equal(summed.tail_calls, 1);
	assert_int_equal(summed.open, 1);
	assert_int_equal(summed.records, 3);
}

UNIT_MAIN(cmocka_unit_test(a_slight_loss_is_a_footnote_with_its_share),
	  cmocka_unit_test(a_figure_that_is_parted_from_its_call_is_in_its_interval),
	  cmocka_unit_test(stap_rounds_down_and_switches_units),
	  cmocka_unit_test(truncated_rows_are_summed_in_one),
	  cmocka_unit_test(what_is_not_measured_is_not_zero),
	  cmocka_unit_test(any_table_fits_80_columns))
