// SPDX-License-Identifier: MIT
/* What keeps the profile from harming the machine, and from falling into step with the target. */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "profile/cadence.h"
#include "profile/hazards.h"
#include "target/pages.h"
#include "profile/spaces.h"
#include "unit.h"
#include "util/duration.h"

static void kernels_that_could_freeze_are_refused(void **state)
{
	static const struct {
		const char *release, *build;
		bool safe;
	} kernels[] = {
		{ "6.1.0", "#1 SMP", false },
		{ "6.1-rc3", "#1 SMP", false },
		{ "6.1.35-custom", "#40 SMP Mon Jun 26 16:1.99 2023", false },
		{ "6.1.36", "#1 SMP", true },
		{ "6.1.27-43.48.amzn2023.x86_64", "#1 SMP PREEMPT_DYNAMIC", false },
		{ "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", false },
		{ "6.1.0-40-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.153-1 (2025-09-20)", true },
		{ "6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1 (2023-11-24)", true },
		{ "6.1.0-1036-oem", "#36-Ubuntu SMP Ubuntu 6.1.0-1036.36-oem 6.1.70", true },
		{ "6.1.0-1036-oem", "#36-Ubuntu SMP 16.1.70", false },
		{ "6.2.0-39-generic", "#40-Ubuntu SMP Ubuntu 6.2.0-39.40-generic 6.2.16", false },
		{ "6.3.9-arch1-1", "#1 SMP", false },
		{ "6.3.10-200.fc38.x86_64", "#1 SMP", true },
		{ "6.4.0", "#1 SMP", true },
		{ "6.12.1", "#1 SMP", true },
		{ "6.20.0", "#1 SMP", true },
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++)
		if (!hazards_check_version(kernels[i].release, kernels[i].build, NULL) !=
		    kernels[i].safe)
			fail_msg("%s", kernels[i].release);
	hazards_check_version("6.1.0-9-amd64", "Debian 6.1.27-1", &error);
	assert_non_null(strstr(error.cause, "freeze Linux 6.1.27"));
}

static void layouts_are_shared_and_have_a_limit(void **state)
{
	struct mapping *mapping = calloc(1, sizeof(*mapping) + 1);
	struct spaces spaces = { 0 };
	size_t parent_bytes;

	spaces_exec(&spaces, 1);
	for (mapping->start = 2; mapping->start < 6000; mapping->start += 2) {
		mapping->end = mapping->start + 1;
		spaces_map(&spaces, 1, mapping, 0);
	}
	parent_bytes = spaces.bytes;
	for (int child = 2; child < 1000; child++)
		spaces_fork(&spaces, 1, child);
	assert_int_equal(spaces.bytes, parent_bytes);
	*mapping = (struct mapping){ .start = 0, .end = 1 };
	for (int child = 2; child < 120; child++) {
		assert_int_equal(spaces_map(&spaces, child, mapping, 0), 0);
		assert_non_null(space_find(spaces_find_or_add(&spaces, child), 0));
		assert_true(spaces.bytes <= MAX_LAYOUT_BYTES + 2 * parent_bytes);
		spaces_exit(&spaces, child);
	}
	assert_null(space_find(spaces_find_or_add(&spaces, 1), 0));
	assert_non_null(space_find(spaces_find_or_add(&spaces, 1), 2));
	spaces_clear(&spaces);
	assert_int_equal(spaces.bytes, 0);
	free(mapping);
}

static void only_pages_in_use_count_as_touched(void **state)
{
	u32 page = (u32)getpagesize();
	char *memory =
		mmap(NULL, 4UL * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int proc = open("/proc", O_RDONLY);

	madvise(memory, 4UL * page, MADV_NOHUGEPAGE);
	memory[page] = memory[3UL * page] = 1;
	assert_int_equal(pages_touched(proc, getpid(), (uintptr_t)memory, page, 4), 0xa);
	assert_int_equal(pages_touched(proc, getpid(), (uintptr_t)memory + page / 2, page / 2, 4),
			 6);
	munmap(memory, 4UL * page);
	close(proc);
}

/* The request is a signal for the job to raise, or 0. */
static int raise_and_reply(int proc, const void *request, FILE *out)
{
	raise(*(const int *)request);
	fprintf(out, "%01000000d", 7);
	return 5;
}

static int run_task(struct reader *reader, u64 source, int signal)
{
	struct reader_task task = { raise_and_reply, &signal, sizeof(signal), source, "a test" };
	struct reply reply;
	int result = reader_run(reader, &task, &reply);

	assert_int_equal(reply.size, result < 0 ? 0 : 1000000);
	assert_true(result < 0 || reply.bytes[reply.size - 1] == '7');
	free(reply.bytes);
	return result;
}

static void a_reader_that_stalls_or_dies_is_replaced(void **state)
{
	struct reader reader = { open("/proc", O_RDONLY) };

	assert_int_equal(run_task(&reader, 1, 0), 5);
	assert_int_equal(run_task(&reader, 1, SIGKILL), -EPIPE);
	assert_int_equal(run_task(&reader, 1, SIGSTOP), -EAGAIN);
	assert_int_equal(run_task(&reader, 1, 0), -EAGAIN);
	assert_int_equal(run_task(&reader, 2, 0), 5);
	reader_stop(&reader);
	close(reader.proc);
}

/*
 * Work of any period near the samples' must be seen in both of its halves. The docs give the usual
 * error of a share as 1 / sqrt(samples).
 */
static void no_period_of_work_keeps_step_with_the_samples(void **state)
{
	const u64 period = 10 * NS_PER_MS, span = 10 * NS_PER_S;
	double squares = 0, trials = 0;

	for (u64 work = period / 2; work <= 2 * period; work += period / 200) {
		double samples = 0, in_first_half = 0;
		struct cadence cadence;

		cadence_init(&cadence, period, 2, random_below(~0U));
		for (u64 start = 0, end; start < span; start = end) {
			/* A round lasts until the first tick after its end. */
			end = ((start + cadence.round_ns) / cadence.tick_ns + 1) * cadence.tick_ns;
			for (u64 at = start + cadence.timer_ns; at < min_u64(end, span);
			     at += cadence.timer_ns) {
				samples++;
				in_first_half += at % work < work / 2;
			}
			cadence_next_round(&cadence);
		}
		assert_in_range(samples, 970, 1030);
		assert_true(fabs(in_first_half / samples - 0.5) < 4 / sqrt(samples));
		squares += pow(in_first_half / samples - 0.5, 2) * samples;
		trials++;
	}
	assert_true(sqrt(squares / trials) < 1);
}

UNIT_MAIN(cmocka_unit_test(kernels_that_could_freeze_are_refused),
	  cmocka_unit_test(layouts_are_shared_and_have_a_limit),
	  cmocka_unit_test(only_pages_in_use_count_as_touched),
	  cmocka_unit_test(a_reader_that_stalls_or_dies_is_replaced),
	  cmocka_unit_test(no_period_of_work_keeps_step_with_the_samples))
