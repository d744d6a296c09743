// SPDX-License-Identifier: MIT
/* The BPF programs and maps of --syscalls. */
#include "bpf/views/view.h"

const struct bpf_view syscall_bpf_view = {
	.programs = { { "syscall_exit", PROGRAM_HOOK, "raw_syscalls", "sys_exit" },
		      { "syscall_entry", PROGRAM_HOOK, "raw_syscalls", "sys_enter" } },
	.maps = { { "syscall_threads", MAP_PER_THREAD } },
};
