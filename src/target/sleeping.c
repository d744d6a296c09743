// SPDX-License-Identifier: MIT
#include "target/sleeping.h"

#include "target/proc.h"
#include "util/file.h"

#define SHOWN_ARGS 6

bool proc_sleep_facts(int proc, int pid, int tid, struct sleep_facts *facts)
{
	struct proc_entry entry;
	char text[256], *rest;

	/* The file has the call's number, its arguments if there is one, and the stack pointer. */
	if (proc_read(proc, pid, tid, &entry) ||
	    file_read(proc, text, sizeof(text), "%d/task/%d/syscall", pid, tid) <= 0)
		return false;
	*facts = (struct sleep_facts){ .number = (s32)strtol(text, &rest, 10) };
	if (rest == text) /* it says "running" */
		return false;
	for (size_t i = 0; facts->number >= 0 && i < SHOWN_ARGS; i++) {
		u64 arg = strtoull(rest, &rest, 16);

		if (i < ARRAY_SIZE(facts->args))
			facts->args[i] = arg;
	}
	facts->stack = strtoull(rest, NULL, 16);
	facts->abi = facts->stack >> 32 ? OWN_ABI : OTHER_ABI;
	if (entry.state == 'D')
		facts->flags |= FACT_UNINTERRUPTIBLE;
	if (proc_is_stopped(&entry))
		facts->flags |= FACT_STOPPED;
	if (entry.in_kernel || entry.exiting || !facts->stack)
		facts->flags |= FACT_NO_USER;
	return true;
}

void proc_wchan(int proc, int pid, int tid, char *out, size_t size)
{
	if (file_read(proc, out, size, "%d/task/%d/wchan", pid, tid) <= 0 || !strcmp(out, "0"))
		*out = '\0';
}
