// SPDX-License-Identifier: MIT
#include "replay/owners.h"

#include "stats/compact.h"

#define MOST_ROLLUPS (MAX_ROLLUPS + 1) /* with "(other)" */

struct rollup {
	u64 id;
	union comm name;
	u64 members;
	u64 saved_members; /* the count in the file, if the live run compacted within an interval */
};

void owners_init(struct owners *owners, u64 last_saved_id, u64 live_threads)
{
	*owners = (struct owners){
		.last_saved_id = min_u64(last_saved_id, INT64_MAX - MOST_ROLLUPS),
		.thread_limit = KEPT_THREADS + live_threads,
	};
}

bool owners_any_compacted(const struct owners *owners, const struct record *row)
{
	for (size_t i = 0; i < row->type->field_count; i++)
		if (role_names_process(row->type->fields[i].role) &&
		    bitset_has(&owners->compacted, row->values[i].number))
			return true;
	return false;
}

/* Returns NULL if @id is not that of a rollup. */
static const struct rollup *rollup_with_id(const struct owners *owners, u64 id)
{
	if (id <= owners->last_saved_id || id - owners->last_saved_id > owners->rollups.count)
		return NULL;
	return owners->rollups.items[id - owners->last_saved_id - 1];
}

void owners_fill_folded(const struct owners *owners, struct record *row)
{
	const struct rollup *rollup = rollup_with_id(owners, record_find(row, F_proc_id)->number);

	if (rollup && record_is(row, T_cpu))
		record_set(row, F_folded,
			   rollup->members ? rollup->members : rollup->saved_members);
}

/* Finds or creates the rollup for @comm. Returns NULL if memory ran out. */
static struct rollup *rollup_named(struct owners *owners, const char *comm)
{
	struct map *by_name = &owners->rollups_by_name;
	union comm name = comm_of(comm);
	struct rollup *rollup;

	if (by_name->count >= MAX_ROLLUPS && !map_get(by_name, name.words[0], name.words[1]))
		name = comm_of("(other)");
	rollup = map_find_or_add(by_name, name.words[0], name.words[1], &owners->rollups,
				 sizeof(*rollup));
	if (rollup && !rollup->id)
		*rollup = (struct rollup){ .id = owners->last_saved_id + owners->rollups.count,
					   .name = name };
	return rollup;
}

int owners_note_exit(struct owners *owners, const struct record *process)
{
	u64 id = record_number(process, F_proc_id);
	struct rollup *rollup;

	if (!id)
		return 0;
	if (++owners->exited <= KEPT_PROCESSES)
		return bitset_add(&owners->members, id);
	rollup = rollup_named(owners, record_text(process, F_comm));
	if (!rollup || bitset_add(&owners->compacted, id))
		return -ENOMEM;
	rollup->members++;
	return map_put(&owners->moving, id, 0, rollup);
}

/*
 * Replaces a process in @row by its rollup. @id points at the process's id, which is between
 * its PID and its name. An exec may have changed the name since the row was written, so the rollup
 * that was chosen at the process's exit is used if there is one.
 */
static int give_to_rollup(struct owners *owners, const struct record *row, struct value *id)
{
	struct value *pid = id - 1, *comm = id + 1;
	struct rollup *rollup = map_get(&owners->moving, id->number, 0);

	if (!rollup)
		rollup = rollup_named(owners, comm->text ? comm->text : "-");
	if (!rollup)
		return -ENOMEM;
	rollup->saved_members = max_u64(rollup->saved_members, record_find(row, F_folded)->number);
	*pid = value_null();
	*id = value_number(rollup->id);
	*comm = value_text(rollup->name.text);
	return 0;
}

static void merge_thread(struct record *row, const char *name)
{
	record_set(row, F_tid, value_null());
	record_set(row, F_thread_comm, name);
}

/*
 * Compacting a process makes room for other threads. A thread that was refused a row earlier must
 * not get one then, because that row would show only a part of its time.
 */
static int assign_thread(struct owners *owners, struct record *row, u64 id)
{
	u64 tid = record_find(row, F_tid)->number;

	if (!tid || tid == record_number(row, F_pid) || map_get(&owners->threads, id, tid))
		return 0;
	if (owners->threads.count < owners->thread_limit &&
	    !bitset_has(&owners->out_of_threads, id))
		return map_put(&owners->threads, id, tid, owners);
	merge_thread(row, "(other)");
	return bitset_add(&owners->out_of_threads, id);
}

static int assign_member(struct owners *owners, struct record *row, struct value *id_field)
{
	u64 id = id_field->number;

	/* A rollup that the live run made joins the rollup of the same name here. */
	if (record_find(row, F_folded)->state == VALUE_SET && bitset_add(&owners->compacted, id))
		return -ENOMEM;
	if (!bitset_has(&owners->compacted, id))
		return bitset_add(&owners->members, id) ? -ENOMEM : assign_thread(owners, row, id);
	map_remove(&owners->threads, id, record_find(row, F_tid)->number);
	if (record_find(row, F_tid)->state != VALUE_ABSENT)
		merge_thread(row, "(exited)");
	return give_to_rollup(owners, row, id_field);
}

static int assign_other(struct owners *owners, struct record *row, struct value *id_field)
{
	u64 id = id_field->number;

	if (bitset_has(&owners->compacted, id))
		return give_to_rollup(owners, row, id_field);
	if (bitset_has(&owners->members, id) || map_get(&owners->non_members, id, 0))
		return 0;
	if (owners->non_members.count < KEPT_PROCESSES)
		return map_put(&owners->non_members, id, 0, owners);
	return give_to_rollup(owners, row, id_field);
}

int owners_assign(struct owners *owners, struct record *row)
{
	for (size_t i = 0; i < row->type->field_count; i++) {
		enum field_role role = row->type->fields[i].role;
		struct value *id = &row->values[i];

		if (!role_names_process(role) || !id->number || rollup_with_id(owners, id->number))
			continue;
		if (role == ROLE_MEMBER ? assign_member(owners, row, id) :
					  assign_other(owners, row, id))
			return -ENOMEM;
	}
	return 0;
}

void owners_clear(struct owners *owners)
{
	bitset_clear(&owners->members);
	bitset_clear(&owners->compacted);
	bitset_clear(&owners->out_of_threads);
	map_clear(&owners->threads, NULL);
	map_clear(&owners->non_members, NULL);
	vec_clear(&owners->rollups, free);
	map_clear(&owners->rollups_by_name, NULL);
	map_clear(&owners->moving, NULL);
}
