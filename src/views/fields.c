// SPDX-License-Identifier: MIT
#include "views/fields.h"

#include <string.h>
#include <sys/wait.h>

void fill_who(struct value *values, const struct process *process, const char *comm)
{
	values[0] = value_id(process ? process->who.pid : 0);
	values[1] = value_id(process ? process->id : 0);
	values[2] = value_text(comm ? comm : process ? process->comm.text : "(overflow)");
}

void fill_figures(struct value *values, const struct cpu_counters *counters, unsigned int measured)
{
	bool hrtimer = measured & MEASURED_HRTIMER, irqs = measured & MEASURED_IRQS;

	values[0] = value_number(cpu_oncpu_ns(counters));
	values[1] = value_if(hrtimer && irqs, counters->ns[CPU_RUN]);
	values[2] = value_number(counters->wait_ns);
	values[3] = value_if(hrtimer, counters->ns[CPU_HRTIMER]);
	values[4] = value_if(irqs, counters->ns[CPU_IRQ]);
	values[5] = value_if(irqs, counters->ns[CPU_SOFTIRQ]);
	values[6] = value_if(hrtimer, counters->hrtimer_count);
	values[7] = value_if(measured & MEASURED_SWITCHES, counters->switches);
	values[8] = value_if(measured & MEASURED_SWITCHES, counters->preemptions);
}

void fill_outcome(struct value *values, int wait_status)
{
	if (wait_status == STATUS_RUNNING)
		return;
	if (wait_status == STATUS_UNKNOWN)
		values[0] = value_null();
	else if (WIFSIGNALED(wait_status))
		values[1] = value_number(WTERMSIG(wait_status));
	else
		values[0] = value_number(WEXITSTATUS(wait_status));
}

void fill_distribution(struct value *values, const struct distribution *distribution,
		       struct linear_scale scale, struct bucket_room *room)
{
	struct latency_summary summary = distribution_summary(distribution, room->buckets);

	fill_latency(values, &summary);
	if (scale.step_ns)
		values[LATENCY_LINEAR] = value_buckets(
			room->linear, distribution_linear(distribution, scale, room->linear));
}

const char *process_label(char out[LABEL_SIZE], const struct record *record)
{
	if (record_has(record, "pid"))
		snprintf(out, LABEL_SIZE, "%.15s[%llu]", record_text(record, "comm"),
			 record_number(record, "pid"));
	else
		snprintf(out, LABEL_SIZE, "%.15s[-]", record_text(record, "comm"));
	return out;
}

struct value split_args(const char **argv, const char *args, size_t size)
{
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
	return record_number(record, "overhead_ns") > record_number(record, "total_ns") / 2;
}

void put_remark(const struct presenter_context *context, const char *name, enum span_scope scope,
		const char *text)
{
	static const struct field fields[] = { { "text", FIELD_TEXT } };
	struct record_type type = RECORD_TYPE(name, fields);
	struct record record = { .type = &type,
				 .span.scope = scope,
				 .values = { value_text(text) } };

	context->sink->put(context->sink, &record);
}

void outcome_note(const struct record *record, char out[NOTE_SIZE])
{
	const struct value *status = record_get(record, "status");
	const struct value *signal = record_get(record, "signal");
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
