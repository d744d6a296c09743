// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Programs that do nothing: the least that any tool on these hooks can cost. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define EMPTY(name)                  \
	SEC("tp_btf/" #name)         \
	int name(const void *unused) \
	{                            \
		return 0;            \
	}

EMPTY(sched_switch)
EMPTY(irq_handler_entry)
EMPTY(irq_handler_exit)
EMPTY(softirq_entry)
EMPTY(softirq_exit)
EMPTY(sys_enter)
EMPTY(sys_exit)
EMPTY(sock_send_length)
EMPTY(sock_recv_length)

SEC("kprobe")
int probe(const void *unused)
{
	return 0;
}
