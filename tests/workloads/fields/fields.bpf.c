// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "bpf/kernel/kernel.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("raw_tp")
int cpu(const void *unused)
{
	return (int)task_cpu(current_task());
}

SEC("raw_tp")
int steal(const void *unused)
{
	return (int)task_steal_clock(current_task());
}
