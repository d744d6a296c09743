// SPDX-License-Identifier: MIT
#include "bpf/host/sleeps.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stats/call_class.h"
#include "stats/wakers.h"
#include "target/sleeping.h"

#define CUT_MARK "..." /* stands for the directories of a path that found no room */
#define OBJECT_NAME_SIZE (sizeof(CUT_MARK) + sizeof(struct core_path))

/* Puts a path's names in their usual order. */
static void join_path(char out[OBJECT_NAME_SIZE], const struct core_path *path)
{
	size_t end = min_u64(path->size, sizeof(path->names));

	out = stpcpy(out, path->whole ? "" : CUT_MARK);
	while (end) {
		const char *before = memrchr(path->names, '\0', end - 1);
		size_t start = before ? (size_t)(before + 1 - path->names) : 0;

		*out++ = '/';
		out = mempcpy(out, path->names + start, end - 1 - start);
		end = start;
	}
	*out = '\0';
}

int sleeps_number_object(const struct core *core, struct ledger *ledger, struct core_object object)
{
	char name[OBJECT_NAME_SIZE];

	switch (object.kind) {
	case OBJECT_NONE:
		return 0;
	case OBJECT_FUTEX:
		snprintf(name, sizeof(name), "0x%llx", object.id);
		break;
	case OBJECT_PIPE:
	case OBJECT_SOCKET:
		snprintf(name, sizeof(name), "%s:[%llu]",
			 object.kind == OBJECT_PIPE ? "pipe" : "socket", object.id);
		break;
	case OBJECT_PATH:
		join_path(name, &core->paths[object.id]);
		/* An eventfd and its like are in no directory, and have names such as [eventfd]. */
		if (name[1] == '[' && !strchr(name + 1, '/'))
			return ledger_number_object(ledger, name + 1);
		break;
	default:
		return ledger_number_object(ledger, OTHER_OBJECTS);
	}
	return ledger_number_object(ledger, name);
}

struct listing {
	const struct core *core;
	struct ledger *ledger;
	int proc;
};

static int add_sleeper(void *context, const void *entry)
{
	const struct core_sleeper *raw = entry;
	const struct core *core = ((struct listing *)context)->core;
	struct ledger *ledger = ((struct listing *)context)->ledger;
	int object = raw->kind ? sleeps_number_object(core, ledger, raw->object) : 0;
	struct sleeper sleeper = { .process = process_find_or_add(&ledger->processes, raw->who),
				   .tid = raw->tid,
				   .asleep = raw->kind,
				   .kind = raw->kind,
				   .for_ns = raw->for_ns,
				   .object = (u32)object,
				   .call = raw->call,
				   .call_ns = raw->call_ns };

	if (object < 0 || !sleeper.process)
		return -ENOMEM;
	if (sleeper.process->life != LIFE_LISTED) /* it has no row, or joined after the boundary */
		return 0;
	comm_copy(&sleeper.comm, raw->comm);
	return vec_push_copy(&ledger->sleepers.all, &sleeper, sizeof(sleeper));
}

int sleeps_list(const struct core *core, struct ledger *ledger)
{
	return core_list(core->object->links.list_sleepers, sizeof(struct core_sleeper),
			 add_sleeper, &(struct listing){ core, ledger });
}

/* The idle form of a kind has a bin that can hold blocked time too, so only the kind changes. */
static void judge_futex(int proc, const struct core_sleeper *raw, struct thread_sleep *sleep)
{
	struct sleeping_thread thread = { proc, (int)raw->who.pid, (int)raw->tid, call_classes(),
					  raw->link };
	u16 futex = READ_ACQUIRE(sleep->last_futex);
	struct sleep_facts facts;
	static bool told;
	bool locks;

	if (!(futex & LAST_FUTEX_UNREAD))
		return;
	locks = proc_sleep_facts(&thread, &facts) && facts.flags & FACT_MUTEX;
	if (!locks && !told && proc_hides_sleep(&thread)) {
		told = true;
		notice("cannot read the memory of the target, so a wait for a mutex that began before the run counts as PARKED; run procstat as root, in the target's PID namespace");
	}
	/* If the thread has begun another futex wait since, BPF has judged that one. */
	if (__sync_bool_compare_and_swap(&sleep->last_futex, futex, 0) && locks)
		__sync_bool_compare_and_swap(&sleep->kind, raw->kind, raw->kind & ~KIND_IDLE);
}

/* Maps only the pages of one thread's record, because all that is mapped counts as resident. */
static int judge_sleeper(void *context, const void *entry)
{
	const struct listing *listing = context;
	const struct core_sleeper *raw = entry;
	size_t offset = raw->slot * sizeof(struct core_thread),
	       lead = offset % (size_t)getpagesize();
	size_t size = lead + sizeof(struct core_thread);
	char *pages;

	if (kind_reason(raw->kind) != SLEEP_LOCK)
		return 0;
	pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
		     bpf_map__fd(listing->core->object->maps.threads), (off_t)(offset - lead));
	if (pages == MAP_FAILED)
		return -errno;
	judge_futex(listing->proc, raw, &((struct core_thread *)(pages + lead))->sleep);
	return munmap(pages, size);
}

int sleeps_judge_futexes(const struct core *core, int proc)
{
	if (!__atomic_exchange_n(&core->state->futex_unread, false, __ATOMIC_ACQUIRE))
		return 0;
	return core_list(core->object->links.list_sleepers, sizeof(struct core_sleeper),
			 judge_sleeper, &(struct listing){ core, .proc = proc });
}
