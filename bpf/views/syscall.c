// SPDX-License-Identifier: MIT
/* The BPF programs and maps of --syscalls. */
#include "bpf/views/view.h"

static const struct view_program programs[] = {
	{ "syscall_exit", PROGRAM_HOOK, "raw_syscalls", "sys_exit" },
	{ "syscall_entry", PROGRAM_HOOK, "raw_syscalls", "sys_enter" },
	{ 0 },
};

const struct bpf_view syscall_bpf_view = {
	.programs = programs,
	.maps = { { "syscall_threads", MAP_PER_THREAD } },
};
