// SPDX-License-Identifier: MIT
#include "stats/kernel_waits.h"

#include <fnmatch.h>

#include "util/text.h"

/*
 * The kernel leaves the functions that take a lock out of a stack, so a lock is known by the
 * function that wants it. That function also calls others, which sleep for other things, so it
 * counts only as the innermost. Names differ between kernels, and with what the compiler inlines.
 */
static const struct {
	enum sleep_reason reason;
	bool innermost;
	const char *patterns;
} waits[KERNEL_WAITS] = {
	[KERNEL_WAIT_OVER_HIGH] = { SLEEP_MEMORY, false, "*mem_cgroup_handle_over_high" },
	[KERNEL_WAIT_RECLAIM] = { SLEEP_MEMORY, false,
				  "reclaim_throttle throttle_direct_reclaim shrink_node* "
				  "*try_to_free_*pages try_charge_memcg mem_cgroup_oom* "
				  "__alloc_pages_slowpath" },
	[KERNEL_WAIT_COMPACTION] = { SLEEP_MEMORY, false,
				     "compact_zone* try_to_compact_pages *migration_entry_wait*" },
	[KERNEL_WAIT_ADDRESS_SPACE] = { SLEEP_OTHER, true,
					"vm_mmap_pgoff __vm_munmap *sys_brk *sys_mremap do_mremap "
					"do_mprotect_pkey do_madvise madvise_lock do_mlock dup_mm* "
					"do_user_addr_fault do_page_fault lock_mm_and_find_vma "
					"*mmap_read_lock* *mmap_write_lock* __vma_start_* "
					"__vma_enter_locked __access_remote_vm __mm_populate m_start "
					"show_smaps_rollup" },
	[KERNEL_WAIT_DIRECTORY] = { SLEEP_OTHER, true,
				    "path_openat open_last_lookups walk_component lookup_slow "
				    "d_alloc_parallel filename_create *start_dirop do_unlinkat "
				    "filename_unlinkat do_rmdir filename_rmdir *lock_rename* "
				    "lock_two_directories do_renameat2 filename_renameat2 "
				    "iterate_dir" },
	[KERNEL_WAIT_FILE] = { SLEEP_OTHER, true,
			       "*fdget_pos ext4_buffered_write_iter shmem_file_write_iter "
			       "generic_file_write_iter ovl_write_iter xfs_ilock btrfs_inode_lock "
			       "do_truncate" },
	[KERNEL_WAIT_RCU] = { SLEEP_OTHER, false,
			      "*synchronize_*rcu* __wait_rcu_gp rcu_barrier exp_funnel_lock" },
	[KERNEL_WAIT_JOURNAL] = { SLEEP_DISK, false,
				  "*jbd2_log_wait_* wait_transaction_* start_this_handle "
				  "add_transaction_credits do_get_write_access xlog_* xfs_log_force* "
				  "btrfs_sync_log btrfs_commit_transaction wait_current_trans" },
	[KERNEL_WAIT_DIRTY_PAGES] = { SLEEP_DISK, false, "balance_dirty_pages*" },
	[KERNEL_WAIT_FUSE] = { SLEEP_DISK, false,
			       "request_wait_answer *fuse_simple_request fuse_get_req" },
};

/* The hook's own frames, a frame with no name, and the functions that any kind of wait uses. */
static const char say_nothing[] =
	"bpf_* __bpf_* __traceiter_* get_callchain_* stack_trace_* arch_stack_walk 0x* __switch_to* "
	"*schedule* *rwsem_* down_* *mutex_lock* rt_* *wait_for_completion* wait_woken *_wait_bit* "
	"*wait_on_*bit* bit_wait* *folio_lock* __lock_page* folio_put_wait_locked blk_wait_io";

static bool matches_any(const char *patterns, const char *name)
{
	char pattern[64];

	for (struct word word = { patterns }; text_next_word(&word, " ");)
		if (!fnmatch(text_format(pattern, sizeof(pattern), "%.*s", word.length, word.start),
			     name, 0))
			return true;
	return false;
}

enum kernel_wait kernel_wait_in(const char *function)
{
	for (enum kernel_wait wait = 0; function && wait < KERNEL_WAITS; wait++)
		if (matches_any(waits[wait].patterns, function))
			return wait;
	return KERNEL_WAIT_UNKNOWN;
}

enum sleep_reason kernel_wait_reason(enum kernel_wait wait)
{
	return waits[wait].reason;
}

const char *function_that_explains(const char *const *names, size_t count)
{
	const char *innermost = NULL;

	for (size_t i = 0; i < count; i++) {
		enum kernel_wait wait = kernel_wait_in(names[i]);

		if (wait && !waits[wait].innermost)
			return names[i];
		if (!innermost && !matches_any(say_nothing, names[i]))
			innermost = names[i];
	}
	return innermost;
}
