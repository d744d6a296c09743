// SPDX-License-Identifier: MIT
/* thread_run_within(), on work that waits for a byte from a pipe. */
#include <stdlib.h>
#include <unistd.h>

#include "unit.h"
#include "util/thread.h"

#define AMPLE_MS 100000

static int gate[2], discarded[2];

static void await_byte(void *job)
{
	*(int *)job = (int)read(gate[0], &(char){ 0 }, 1);
}

static void discard(void *job)
{
	free(job);
	assert_int_equal(write(discarded[1], "", 1), 1);
}

static void stuck_work_is_left_and_its_job_discarded_when_it_ends(void **state)
{
	int *job = calloc(1, sizeof(*job));

	assert_int_equal(pipe(gate) | pipe(discarded), 0);
	assert_false(thread_run_within(await_byte, calloc(1, sizeof(int)), discard, 1));
	assert_int_equal(write(gate[1], "ab", 2), 2);
	assert_int_equal(read(discarded[0], &(char){ 0 }, 1), 1);
	assert_true(thread_run_within(await_byte, job, discard, AMPLE_MS));
	assert_int_equal(*job, 1);
	free(job);
}

UNIT_MAIN(cmocka_unit_test(stuck_work_is_left_and_its_job_discarded_when_it_ends))
