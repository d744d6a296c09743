// SPDX-License-Identifier: MIT
#include "views/fields.h"

#include <string.h>
#include <sys/wait.h>

#include "stats/call_class.h"

void fill_who(struct record *record, const struct process *process, const char *comm)
{
	record_set(record, F_pid, value_id(process ? process->who.pid : 0));
	record_set(record, F_proc_id, value_id(process ? process->id : 0));
	record_set(record, F_comm, comm ? comm : process ? process->comm.text : "(overflow)");
	if (group_name_of(process) && type_has(record->type, F_group))
		record_set(record, F_group, group_name_of(process));
}

void fill_owner(struct record *record, const struct view_context *context,
		const struct aggregate_key *key)
{
	const struct thread *thread = key->thread;

	fill_who(record, key->process, NULL);
	if (!context->config->threads)
		return;
	record_set(record, F_tid, value_id(thread ? thread->tid : 0));
	record_set(record, F_thread_comm, thread ? thread->comm.text : NULL);
}

void fill_kind(struct record *record, u32 kind, struct syscall_name *call)
{
	if (kind_call(kind))
		*call = syscall_name(kind_call(kind));
	record_set(record, F_reason, sleep_reason_name(kind_reason(kind)));
	record_set(record, F_syscall, kind_call(kind) ? call->name : NULL);
}

void fill_sleeps(struct record *record, const u64 *sums, const struct ledger *ledger)
{
	record_set(record, F_sleep_ns, sleep_sums_ns(sums));
	record_set(record, F_count, value_if(ledger->traced, sums[SLEEP_COUNT]));
	record_set(record, F_idle_ns, value_if(ledger->has_reasons, sums[SLEEP_IDLE_NS]));
	record_set(record, F_peer_ns, value_if(ledger->has_requests, sums[SLEEP_PEER_NS]));
}

void fill_figures(struct record *record, const struct cpu_counters *counters,
		  const struct ledger *ledger)
{
	bool hrtimer = ledger->has_hrtimer, traced = ledger->traced;

	record_set(record, F_oncpu_ns, cpu_oncpu_ns(counters));
	record_set(record, F_run_ns, value_if(hrtimer, counters->ns[CPU_RUN]));
	record_set(record, F_wait_ns, counters->wait_ns);
	record_set(record, F_hrtimer_ns, value_if(hrtimer, counters->ns[CPU_HRTIMER]));
	record_set(record, F_irq_ns, value_if(traced, counters->ns[CPU_IRQ]));
	record_set(record, F_softirq_ns, value_if(traced, counters->ns[CPU_SOFTIRQ]));
	record_set(record, F_hrtimer_count, value_if(hrtimer, counters->hrtimer_count));
	record_set(record, F_switches, value_if(traced, counters->switches));
	record_set(record, F_preemptions, value_if(traced, counters->preemptions));
}

void fill_outcome(struct record *record, int wait_status)
{
	if (wait_status == STATUS_RUNNING)
		return;
	if (wait_status == STATUS_UNKNOWN)
		record_set(record, F_status, value_null());
	else if (WIFSIGNALED(wait_status))
		record_set(record, F_signal, WTERMSIG(wait_status));
	else
		record_set(record, F_status, WEXITSTATUS(wait_status));
}

void fill_lengths(struct record *record, enum field_id count, enum field_id sum, enum field_id max,
		  const struct distribution *lengths)
{
	struct latency_part sums = distribution_sums(lengths);

	if (count)
		record_set(record, count, sums.count);
	record_set(record, sum, sums.total_ns);
	record_set(record, max, value_if(sums.count, sums.max_ns));
}

void fill_distribution(struct record *record, const struct distribution *distribution,
		       struct linear_scale scale, struct bucket_room *room)
{
	struct latency_summary summary = distribution_summary(distribution, room->buckets);

	fill_latency(record_field(record, F_count), &summary);
	if (scale.step_ns)
		record_set(record, F_linear_buckets,
			   value_buckets(room->linear,
					 distribution_linear(distribution, scale, room->linear)));
}

struct value sleeps_by_reason(const u64 ns[SLEEP_REASONS], struct sleep_room *room)
{
	size_t count = 0;

	for (enum sleep_reason reason = SLEEP_UNKNOWN + 1; reason < SLEEP_REASONS; reason++) {
		room->reasons[count] = sleep_reason_name(reason);
		room->ns[count] = ns[reason];
		count += !!ns[reason];
	}
	return value_counts(room->reasons, room->ns, count);
}

void syscall_note(const struct record *record, char out[NOTE_SIZE])
{
	const char *abi = record_text(record, F_abi);
	bool usual = syscall_abi_is_usual(abi);

	snprintf(out, NOTE_SIZE, "%s%s%s", usual ? "" : abi, usual ? "" : ":",
		 record_text(record, F_name));
}

struct value split_args(const char *args, size_t size)
{
	static const char *argv[EXEC_ARGS_SIZE];
	size_t argc = 0;

	for (size_t at = 0; at < size && argc < EXEC_ARGS_SIZE; at += strlen(args + at) + 1)
		argv[argc++] = args + at;
	return value_list(argv, argc);
}

const char *errno_name(char out[ERRNO_NAME_SIZE], u32 number)
{
	const char *name = strerrorname_np((int)number);

	if (name)
		snprintf(out, ERRNO_NAME_SIZE, "%s", name);
	else
		snprintf(out, ERRNO_NAME_SIZE, "errno_%u", number);
	return out;
}

bool is_mostly_overhead(const struct record *record)
{
	return record_number(record, F_overhead_ns) > record_number(record, F_total_ns) / 2;
}

void outcome_note(const struct record *record, char out[NOTE_SIZE])
{
	const struct value *status = record_get(record, F_status);
	const struct value *signal = record_get(record, F_signal);
	const char *name = sigabbrev_np((int)signal->number);

	if (signal->state == VALUE_SET && name)
		snprintf(out, NOTE_SIZE, "SIG%s", name);
	else if (signal->state == VALUE_SET)
		snprintf(out, NOTE_SIZE, "SIG%d", (int)signal->number);
	else if (status->state == VALUE_SET)
		snprintf(out, NOTE_SIZE, "%d", (int)status->number);
	else
		snprintf(out, NOTE_SIZE, "%s", status->state == VALUE_NULL ? "?" : "");
}
