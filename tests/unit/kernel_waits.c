// SPDX-License-Identifier: MIT
/* Which function of a kernel stack explains a sleep, and the reason that follows. */
#include "stats/kernel_waits.h"

#include <stdlib.h>

#include "unit.h"
#include "util/text.h"

#define HOOK "bpf_get_task_stack bpf_prog_12_on_switch bpf_trace_run4 __traceiter_sched_switch "

static void a_stack_is_explained_by_its_most_telling_function(void **state)
{
	static const struct {
		const char *stack, *function;
		enum sleep_reason reason;
	} cases[] = {
		{ HOOK "vm_mmap_pgoff do_syscall_64", "vm_mmap_pgoff", SLEEP_OTHER },
		/* The same function, but it has the lock and reads a file. */
		{ HOOK "folio_wait_bit_common filemap_fault __mm_populate vm_mmap_pgoff",
		  "filemap_fault" },
		{ "rwsem_down_write_slowpath open_last_lookups path_openat", "open_last_lookups",
		  SLEEP_OTHER },
		{ "__wait_on_buffer ext4_bread lookup_slow", "__wait_on_buffer" },
		{ "__wait_rcu_gp synchronize_rcu expand_files do_sys_openat2", "__wait_rcu_gp",
		  SLEEP_OTHER },
		{ "__switch_to __mem_cgroup_handle_over_high", "__mem_cgroup_handle_over_high",
		  SLEEP_MEMORY },
		{ "folio_wait_writeback shrink_folio_list shrink_node", "shrink_node",
		  SLEEP_MEMORY },
		{ "jbd2_log_wait_commit ext4_sync_file", "jbd2_log_wait_commit", SLEEP_DISK },
		{ "balance_dirty_pages generic_perform_write ext4_buffered_write_iter",
		  "balance_dirty_pages", SLEEP_DISK },
		{ HOOK "0xffffffffc0001000 msleep nvme_wait_ready", "msleep" },
		{ HOOK "schedule_timeout" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *copy = strdup(cases[i].stack), *rest = copy;
		const char *names[16], *function;
		size_t count = 0;

		while (rest)
			names[count++] = strsep(&rest, " ");
		function = function_that_explains(names, count);
		if (!text_same(function, cases[i].function))
			fail_msg("%s gave %s", cases[i].stack, function);
		assert_int_equal(kernel_wait_reason(kernel_wait_in(function)), cases[i].reason);
		free(copy);
	}
}

static void a_stack_overrules_the_system_call_but_not_a_stop_or_reclaim(void **state)
{
	u32 call = kind_of_call(0, 1);
	struct sleep_facts reclaiming = { .number = 1,
					  .flags = FACT_RECLAIM | FACT_UNINTERRUPTIBLE };

	assert_int_equal(kind_with_reason(call | SLEEP_TIMER | KIND_IDLE, SLEEP_MEMORY),
			 call | SLEEP_MEMORY);
	assert_int_equal(kind_with_reason(call | SLEEP_IO | KIND_PEER, 0),
			 call | SLEEP_IO | KIND_PEER);
	assert_int_equal(kind_with_reason(SLEEP_STOPPED, SLEEP_DISK), SLEEP_STOPPED);
	assert_int_equal(kind_with_reason(sleep_kind_of(&reclaiming, CLASS_POLL), SLEEP_DISK),
			 call | SLEEP_MEMORY);
}

UNIT_MAIN(cmocka_unit_test(a_stack_is_explained_by_its_most_telling_function),
	  cmocka_unit_test(a_stack_overrules_the_system_call_but_not_a_stop_or_reclaim))
