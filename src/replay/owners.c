// SPDX-License-Identifier: MIT
#include "replay/owners.h"

#include "stats/compact.h"
#include "replay/decode.h"

#define MAX_GROUPS (MAX_EXITED_GROUPS + 1)

struct group {
	u64 id;
	union comm name;
	u64 members;
	u64 saved_members; /* by the live run's count, if it had to fold within an interval */
};

/* The fields that name one process of a row. */
struct who_fields {
	const char *pid;
	const char *id;
	const char *comm;
};

static const struct who_fields member_fields = { .pid = "pid", .id = "proc_id", .comm = "comm" };
static const struct who_fields holder_fields = { .pid = "by_pid",
						 .id = "by_id",
						 .comm = "by_comm" };

void owners_init(struct owners *owners, u64 last_saved_id, u64 live_threads)
{
	*owners = (struct owners){
		.last_saved_id = min_u64(last_saved_id, INT64_MAX - MAX_GROUPS),
		.thread_limit = KEPT_THREADS + live_threads,
	};
}

bool owners_is_folded(const struct owners *owners, u64 id)
{
	return bitset_has(&owners->folded, id);
}

bool owners_is_group(const struct owners *owners, u64 id)
{
	return id > owners->last_saved_id && id - owners->last_saved_id <= owners->groups.count;
}

static struct group *group_with_id(const struct owners *owners, u64 id)
{
	return owners->groups.items[id - owners->last_saved_id - 1];
}

u64 owners_group_size(const struct owners *owners, u64 id)
{
	const struct group *group = group_with_id(owners, id);

	return group->members ? group->members : group->saved_members;
}

/* NULL if memory ran out. */
static struct group *group_named(struct owners *owners, const char *comm)
{
	struct map *by_name = &owners->groups_by_name;
	union comm name = comm_of(comm);
	struct group *group;

	if (by_name->count >= MAX_EXITED_GROUPS && !map_get(by_name, name.words[0], name.words[1]))
		name = comm_of("(other)");
	group = map_need(by_name, name.words[0], name.words[1], &owners->groups, sizeof(*group));
	if (group && !group->id)
		*group = (struct group){ .id = owners->last_saved_id + owners->groups.count,
					 .name = name };
	return group;
}

int owners_note_exit(struct owners *owners, const struct record *process)
{
	u64 id = record_number(process, "proc_id");
	struct group *group;

	if (!id)
		return 0;
	if (++owners->exited <= KEPT_PROCESSES)
		return bitset_add(&owners->members, id);
	group = group_named(owners, record_text(process, "comm"));
	if (!group || bitset_add(&owners->folded, id))
		return -ENOMEM;
	group->members++;
	return map_put(&owners->moving, id, 0, group);
}

/* An exec can have changed the name since a row was made. The process's last one counts. */
static int give_to_group(struct owners *owners, struct record *row, const struct who_fields *who)
{
	struct group *group = map_get(&owners->moving, record_number(row, who->id), 0);

	if (!group)
		group = group_named(owners, record_text(row, who->comm));
	if (!group)
		return -ENOMEM;
	group->saved_members = max_u64(group->saved_members, record_number(row, "folded"));
	field_set(row, who->pid, value_null());
	field_set(row, who->id, value_number(group->id));
	field_set(row, who->comm, value_text(group->name.text));
	return 0;
}

static void merge_thread(struct record *row, const char *name)
{
	field_set(row, "tid", value_null());
	field_set(row, "thread_comm", value_text(name));
}

/*
 * Room comes free when a process is folded. A thread that was refused earlier must not take it, or
 * its row would show only a part of its time.
 */
static int assign_thread(struct owners *owners, struct record *row, u64 id)
{
	u64 tid = record_number(row, "tid");

	if (!tid || tid == record_number(row, "pid") || map_get(&owners->threads, id, tid))
		return 0;
	if (owners->threads.count < owners->thread_limit && !bitset_has(&owners->crowded, id))
		return map_put(&owners->threads, id, tid, owners);
	merge_thread(row, "(other)");
	return bitset_add(&owners->crowded, id);
}

static int assign_member(struct owners *owners, struct record *row)
{
	u64 id = record_number(row, "proc_id");

	if (!id || owners_is_group(owners, id))
		return 0;
	/* A group of the live run's joins the one of its name here. */
	if (record_has(row, "folded") && bitset_add(&owners->folded, id))
		return -ENOMEM;
	if (!owners_is_folded(owners, id))
		return bitset_add(&owners->members, id) ? -ENOMEM : assign_thread(owners, row, id);
	map_remove(&owners->threads, id, record_number(row, "tid"));
	if (record_get(row, "tid")->state != VALUE_ABSENT)
		merge_thread(row, "(exited)");
	return give_to_group(owners, row, &member_fields);
}

static int assign_holder(struct owners *owners, struct record *row)
{
	u64 id = record_number(row, "by_id");

	if (!id || owners_is_group(owners, id))
		return 0;
	if (owners_is_folded(owners, id))
		return give_to_group(owners, row, &holder_fields);
	if (bitset_has(&owners->members, id) || map_get(&owners->holders, id, 0))
		return 0;
	if (owners->holders.count < KEPT_PROCESSES)
		return map_put(&owners->holders, id, 0, owners);
	return give_to_group(owners, row, &holder_fields);
}

int owners_assign(struct owners *owners, struct record *row)
{
	int result = assign_member(owners, row);

	return result ? result : assign_holder(owners, row);
}

void owners_note_moved(struct owners *owners)
{
	map_clear(&owners->moving, NULL);
}

void owners_clear(struct owners *owners)
{
	bitset_clear(&owners->members);
	bitset_clear(&owners->folded);
	bitset_clear(&owners->crowded);
	map_clear(&owners->threads, NULL);
	map_clear(&owners->holders, NULL);
	vec_clear(&owners->groups, free);
	map_clear(&owners->groups_by_name, NULL);
	map_clear(&owners->moving, NULL);
}
