// SPDX-License-Identifier: MIT
#include "target/sleeping.h"

#include "target/proc.h"
#include "util/file.h"

#define SHOWN_ARGS 6

/* A thread in a system call, and the means to read its memory. */
struct caller {
	const struct sleeping_thread *thread;
	struct futex_waiter waiter;
};

static void read_memory(const struct futex_waiter *waiter, u64 address, void *out, u32 size)
{
	const struct caller *caller = container_of(waiter, const struct caller, waiter);

	memset(out, 0, size);
	/* This goes by the thread's own id, because a main thread that has exited has no memory. */
	proc_read_memory(caller->thread->proc, caller->thread->tid, address, out, size);
}

/* The file has the call's number, its arguments if there is one, and then SP and IP. */
static bool read_call(struct caller *caller, struct sleep_facts *facts)
{
	const struct sleeping_thread *thread = caller->thread;
	struct futex_waiter *waiter = &caller->waiter;
	char text[256], *rest;

	if (file_read(thread->proc, text, sizeof(text), "%d/task/%d/syscall", thread->pid,
		      thread->tid) <= 0)
		return false;
	*facts = (struct sleep_facts){ .number = (s32)strtol(text, &rest, 10) };
	if (rest == text) /* it says "running" */
		return false;
	for (size_t i = 0; facts->number >= 0 && i < SHOWN_ARGS; i++) {
		u64 arg = strtoull(rest, &rest, 16);

		if (i < ARRAY_SIZE(facts->args))
			facts->args[i] = arg;
	}
	waiter->address = facts->args[0];
	waiter->op = (u32)facts->args[1];
	waiter->value = (u32)facts->args[2];
	waiter->sp = strtoull(rest, &rest, 16);
	waiter->ip = strtoull(rest, NULL, 16);
	facts->abi = waiter->abi = waiter->sp >> 32 ? OWN_ABI : OTHER_ABI;
	waiter->link = thread->link;
	return true;
}

bool proc_sleep_facts(const struct sleeping_thread *thread, struct sleep_facts *facts)
{
	struct caller caller = { thread };
	struct proc_entry entry;
	enum futex_use use;

	if (proc_read(thread->proc, thread->pid, thread->tid, &entry) || !read_call(&caller, facts))
		return false;
	if (entry.state == 'D')
		facts->flags |= FACT_UNINTERRUPTIBLE;
	if (proc_is_stopped(&entry))
		facts->flags |= FACT_STOPPED;
	if (entry.in_kernel || entry.exiting || !caller.waiter.sp || !caller.waiter.ip)
		facts->flags |= FACT_NO_USER;
	use = call_class_of(thread->classes, facts) == CLASS_FUTEX ? futex_use_of(facts->args) :
								     FUTEX_PARKS;
	if (use == FUTEX_LOCKS ||
	    (use == FUTEX_UNCLEAR && futex_memory_shows_lock(&caller.waiter, read_memory)))
		facts->flags |= FACT_MUTEX;
	return true;
}

bool proc_hides_sleep(const struct sleeping_thread *thread)
{
	char text[8];
	ssize_t got = file_read(thread->proc, text, sizeof(text), "%d/task/%d/syscall", thread->pid,
				thread->tid);

	return !thread->pid || got == -EACCES || got == -EPERM;
}

u32 proc_mutex_owner(const struct sleeping_thread *thread)
{
	struct caller caller = { thread };
	struct sleep_facts facts;
	u32 after[4];

	if (!read_call(&caller, &facts) || call_class_of(thread->classes, &facts) != CLASS_FUTEX)
		return 0;
	if (futex_value_has_owner(caller.waiter.value))
		return caller.waiter.value % MOST_TIDS;
	read_memory(&caller.waiter, facts.args[0] + sizeof(u32), after, sizeof(after));
	return glibc_mutex_owner(after, caller.waiter.abi);
}

u32 proc_own_tid(const struct sleeping_thread *thread)
{
	char text[4096], *ids = NULL;

	if (file_read(thread->proc, text, sizeof(text), "%d/task/%d/status", thread->pid,
		      thread->tid) > 0)
		ids = strstr(text, "\nNSpid:\t");
	if (!ids)
		return (u32)thread->tid;
	*strchrnul(++ids, '\n') = '\0';
	return (u32)strtoul(strrchr(ids, '\t'), NULL, 10);
}

void proc_wchan(int proc, int pid, int tid, char *out, size_t size)
{
	if (file_read(proc, out, size, "%d/task/%d/wchan", pid, tid) <= 0 || !strcmp(out, "0"))
		*out = '\0';
	*strchrnul(out, '.') = '\0'; /* a compiler's mark, such as ".isra.0" */
}
