// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The trial of bpf/host/preemption.c. It reads no kernel type, so it loads quickly. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "account/types.h"

/* The wake-up comes by an interrupt that the CPU sends itself, which takes a microsecond or two. */
#define PATIENCE_NS 20000
#define MOST_LOOKS 100000

char LICENSE[] SEC("license") = "Dual MIT/GPL";

u32 trial_cpu = 0;
u32 armed = 0; /* if set, the next rename of any task on that CPU runs the trial */
volatile u32 waiter_ready = 0;
volatile u32 waiter_ran = 0;
u32 preempted = 0;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} doorbell SEC(".maps");

static long look(u32 unused, const u64 *deadline)
{
	return waiter_ran || bpf_ktime_get_ns() > *deadline ? 1 : 0;
}

/* Wakes a real-time thread on this CPU, and sees whether that runs before the hook is over. */
SEC("raw_tp/task_rename")
int wake_waiter(const void *unused)
{
	u64 deadline = 0;

	if (bpf_get_smp_processor_id() != trial_cpu || !__sync_lock_test_and_set(&armed, 0))
		return 0;
	bpf_ringbuf_output(&doorbell, &deadline, sizeof(deadline), BPF_RB_FORCE_WAKEUP);
	deadline = bpf_ktime_get_ns() + PATIENCE_NS;
	bpf_loop(MOST_LOOKS, look, &deadline, 0);
	preempted = waiter_ran;
	return 0;
}
