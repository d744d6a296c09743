// SPDX-License-Identifier: MIT
/*
 * PGPROC differs in every release, so its fields are found by what they hold. LOCK and PROCLOCK
 * have kept the offsets below since PostgreSQL 9.6.
 */
#include "runtimes/postgres.h"

#include "target/proc.h"
#include "target/sleeping.h"
#include "util/file.h"

#define LOCK_PROCLOCKS 24 /* the head of a ring, in which `next` follows `prev` */
#define PROCLOCK_LOCK 0
#define PROCLOCK_PROC 8
#define PROCLOCK_HELD_MODES 24
#define PROCLOCK_LINK 32
#define LINK_NEXT 8

#define PGPROC_SEARCHED 384
#define MOST_PROCLOCKS 1024
#define LONGEST_CHAIN 8

enum {
	WAIT_EVENT,
	OWN_PROC,
	OWN_PID,
};

static bool postgres_open(struct runtime *runtime)
{
	runtime->address = runtime_symbol(runtime, WAIT_EVENT);
	runtime->layout.label.known = true;
	return true;
}

enum runtime_lock postgres_awaited_lock(const struct runtime *backend)
{
	return postgres_lock_of(
		(u32)runtime_number(backend, runtime_word(backend, backend->address), sizeof(u32)));
}

/* Locks and backends are in one block of shared memory. */
static bool is_near(u64 pointer, u64 proc)
{
	return !(pointer % sizeof(u64)) && pointer - proc + proc / 2 < proc;
}

/* A waiter has waitLock, then a waitProcLock that points back to both, and then waitLockMode. */
static u64 awaited_lock(const struct runtime *backend, u64 proc, u32 *mode)
{
	for (u64 at = proc; at < proc + PGPROC_SEARCHED; at += sizeof(u64)) {
		u64 lock = runtime_word(backend, at),
		    link = runtime_word(backend, at + sizeof(u64));

		if (is_near(lock, proc) && is_near(link, proc) &&
		    runtime_word(backend, link + PROCLOCK_PROC) == proc &&
		    runtime_word(backend, link + PROCLOCK_LOCK) == lock) {
			*mode = (u32)runtime_number(backend, at + 2 * sizeof(u64), sizeof(u32));
			return lock;
		}
	}
	return 0;
}

/* For each of the eight lock modes, from 1: a bit for each mode that it conflicts with. */
static const u16 conflicts[] = { 0, 0x100, 0x180, 0x1e0, 0x1f0, 0x1d8, 0x1f8, 0x1fc, 0x1fe };

/*
 * The PGPROC of a backend that is in @waiter's way, or 0. If no holder conflicts with the waiter,
 * it is queued behind another waiter that one conflicts with.
 */
static u64 blocker_of(const struct runtime *backend, u64 waiter)
{
	u32 mode = 0;
	u64 lock = awaited_lock(backend, waiter, &mode), head = lock + LOCK_PROCLOCKS, link = head;
	u64 any = 0;

	for (int i = 0; lock && mode < ARRAY_SIZE(conflicts) && i < MOST_PROCLOCKS; i++) {
		u64 entry, proc, held;

		link = runtime_word(backend, link + LINK_NEXT);
		entry = link - PROCLOCK_LINK;
		if (link == head || runtime_word(backend, entry + PROCLOCK_LOCK) != lock)
			break;
		proc = runtime_word(backend, entry + PROCLOCK_PROC);
		held = runtime_number(backend, entry + PROCLOCK_HELD_MODES, sizeof(u32));
		if (proc != waiter && held & conflicts[mode])
			return proc;
		if (proc != waiter && held && !any)
			any = proc;
	}
	return any;
}

/* In a container, a backend has another PID for itself. All backends have one parent. */
static int sibling_with_own_pid(int proc, int pid, u32 own_pid)
{
	struct proc_entry entry;
	FILE *children = proc_read(proc, pid, pid, &entry) ?
				 NULL :
				 file_open(proc, "%d/task/%d/children", entry.ppid, entry.ppid);
	char word[16];
	int found = 0;

	while (children && !found && fscanf(children, "%15s", word) == 1) {
		int child = (int)strtol(word, NULL, 10);

		if (proc_own_tid(&(struct sleeping_thread){ proc, child, child }) == own_pid)
			found = child;
	}
	if (children)
		fclose(children);
	return found;
}

static bool are_siblings(int proc, int pid, int other)
{
	struct proc_entry first, second;

	return !proc_read(proc, pid, pid, &first) && !proc_read(proc, other, other, &second) &&
	       first.ppid == second.ppid;
}

static u32 own_pid_of(const struct runtime *backend)
{
	return (u32)runtime_number(backend, runtime_symbol(backend, OWN_PID), sizeof(u32));
}

u32 postgres_holder_as_named(const struct runtime *backend)
{
	u64 own = runtime_word(backend, runtime_symbol(backend, OWN_PROC)), holder = 0, next = own;
	u32 own_pid = own_pid_of(backend);

	for (int i = 0; own_pid && i < LONGEST_CHAIN; i++) {
		next = blocker_of(backend, next);
		if (!next || next == own)
			break;
		holder = next;
	}
	for (u64 at = 0; holder && at < PGPROC_SEARCHED; at += sizeof(u32))
		if (runtime_number(backend, own + at, sizeof(u32)) == own_pid)
			return (u32)runtime_number(backend, holder + at, sizeof(u32));
	return 0;
}

int postgres_lock_holder(const struct runtime *backend, int proc)
{
	u32 named = postgres_holder_as_named(backend);
	int *pid = named ? memo_find(backend, 0, named) : NULL;

	if (named && !pid && (pid = memo_add(backend, 0, named, sizeof(*pid)))) {
		if (own_pid_of(backend) != (u32)backend->pid)
			*pid = sibling_with_own_pid(proc, backend->pid, named);
		else if (are_siblings(proc, backend->pid, (int)named))
			*pid = (int)named;
	}
	return pid ? *pid : 0;
}

const struct runtime_ops postgres_ops = {
	.symbols = (const char *const[]){ [WAIT_EVENT] = "my_wait_event_info",
					  [OWN_PROC] = "MyProc",
					  [OWN_PID] = "MyProcPid",
					  NULL },
	.open = postgres_open,
};
