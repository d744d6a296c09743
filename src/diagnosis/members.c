// SPDX-License-Identifier: MIT
#include "diagnosis/members.h"

#include "records/framing.h"
#include "stats/compact.h"
#include "util/text.h"

#define OWNER_PERCENT 90

/* A process that exits past the limits has no budget of its own, so it only counts under its name.
 */
static struct member *member_for_exit(struct map *members, const struct record *process)
{
	const char *comm = record_text(process, F_comm);
	struct member *member;

	if (members->count >= KEPT_PROCESSES + MAX_ROLLUPS &&
	    !map_get(members, 0, map_key_of(0, comm)))
		comm = "(other)";
	member = map_find_or_add(members, 0, map_key_of(0, comm), NULL, sizeof(*member));
	if (member)
		text_format(member->comm, sizeof(member->comm), "%s", comm);
	return member;
}

struct member *member_of(struct map *members, const struct record *record)
{
	struct member *member = map_find_or_add(members, record_number(record, F_proc_id), 0, NULL,
						sizeof(*member));

	if (member && record_has(record, F_comm)) {
		member->pid = record_number(record, F_pid);
		member->proc_id = record_number(record, F_proc_id);
		text_format(member->comm, sizeof(member->comm), "%s", record_text(record, F_comm));
	}
	return member;
}

struct member *member_known(const struct map *members, const struct record *record)
{
	return map_get(members, record_number(record, F_proc_id), 0);
}

static void note_busiest(struct member *member, const struct record *budget)
{
	bool of_thread = record_has(budget, F_tid);
	u64 ns = record_number(budget, of_thread ? F_oncpu_ns : F_busiest_ns);

	if (ns <= member->busiest_ns)
		return;
	member->busiest_ns = ns;
	text_format(member->busiest_comm, sizeof(member->busiest_comm), "%s",
		    of_thread ? record_text(budget, F_thread_comm) : "");
}

int members_add(struct map *members, const struct record *record)
{
	bool is_process = record_is(record, T_process);
	struct member *member;

	if (record_is(record, T_stack) && (member = member_known(members, record)))
		runtime_evidence_add(&member->inside, record);
	if (!is_process && !record_is(record, T_budget) && !record_is(record, T_sleep) &&
	    !record_is(record, T_gc) && !record_is(record, T_goroutines))
		return 0;
	member = is_process && process_has_ended(record) && members->count >= KEPT_PROCESSES ?
			 member_for_exit(members, record) :
			 member_of(members, record);
	if (!member)
		return -ENOMEM;
	budget_add(&member->budget, record);
	runtime_evidence_add(&member->inside, record);
	if (record_is(record, T_budget) && record_has(record, F_pid))
		note_busiest(member, record);
	if (is_process) {
		member->runtime = runtime_named(record_get(record, F_runtime)->text);
		member->killed += record_has(record, F_signal);
		member->exited += record_get(record, F_status)->state != VALUE_ABSENT;
		member->running += !process_has_ended(record);
	}
	return 0;
}

struct member members_named(const struct map *members, const char *comm)
{
	const struct member *member;
	struct member sum = { 0 };
	size_t count = 0;

	map_for_each(member, members) {
		if (strcmp(member->comm, comm) != 0)
			continue;
		sum.pid = count++ ? 0 : member->pid;
		for (enum budget_item item = 0; item < ITEMS; item++)
			sum.budget.ns[item] += member->budget.ns[item];
		sum.budget.thread_ns += member->budget.thread_ns;
		sum.timer_ns += member->timer_ns;
		sum.runtime = member->runtime ? member->runtime : sum.runtime;
		if (*member->inside.unread)
			memcpy(sum.inside.unread, member->inside.unread, RUNTIME_LABEL_SIZE);
		sum.running += member->running;
		sum.exited += member->exited;
		sum.killed += member->killed;
	}
	return sum;
}

const struct member *member_busiest(const struct map *members)
{
	const struct member *member, *most = NULL;

	map_for_each(member, members)
		if (member->busiest_ns > (most ? most->busiest_ns : 0))
			most = member;
	return most;
}

const struct member *member_with_pid(const struct map *members, u64 pid)
{
	const struct member *member, *last = NULL;

	map_for_each(member, members)
		if (pid && member->pid == pid && (!last || member->proc_id > last->proc_id))
			last = member;
	return last;
}

struct runtime_evidence members_most_paused(const struct map *members)
{
	struct runtime_evidence most = { 0 };
	const struct member *member;

	map_for_each(member, members)
		if (member->inside.pause_ns > most.pause_ns)
			most = member->inside;
	return most;
}

static u64 time_in(const struct member *member, enum owned owned, unsigned int items)
{
	u64 ns = 0;

	if (owned == OWNS_HUNG_TIME)
		return member->hung_ns;
	if (owned == OWNS_COLLECTIONS)
		return max_u64(gc_oncpu_ns(&member->inside), member->inside.pause_ns);
	if (owned == OWNS_MUTEX_WAITS)
		return member->inside.mutex_wait_ns;
	for (enum budget_item item = 0; item < ITEMS; item++)
		if (items & ITEM_BIT(item))
			ns += sat_sub(member->budget.ns[item], member->excused_ns[item]);
	return ns;
}

struct owner members_owner(const struct map *members, enum owned owned, unsigned int items)
{
	const struct member *member, *most = NULL;
	u64 all_ns = 0, name_ns = 0;

	map_for_each(member, members) {
		all_ns += time_in(member, owned, items);
		if (!most || time_in(member, owned, items) > time_in(most, owned, items))
			most = member;
	}
	if (!all_ns || !*most->comm)
		return (struct owner){ 0 };
	map_for_each(member, members)
		name_ns += strcmp(member->comm, most->comm) ? 0 : time_in(member, owned, items);
	return (struct owner){
		percent_of(time_in(most, owned, items), all_ns) >= OWNER_PERCENT ? most->pid : 0,
		percent_of(name_ns, all_ns) >= OWNER_PERCENT ? most->comm : NULL,
		most->comm,
		percent_of(name_ns, all_ns),
	};
}
