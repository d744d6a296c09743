// SPDX-License-Identifier: MIT
#include "tracefs/tracing.h"

#include <string.h>
#include <unistd.h>

#define FAST_SWITCHING 10000 /* switches in a second */

/* Without a command, the watchdog's PID serves: it sleeps until the run is over. */
u32 tracing_first_pid(const struct tracing *tracing, const struct tracker *tracker)
{
	return tracker->command_pid ? tracker->command_pid : (u32)tracing->session.watchdog;
}

int tracing_filter_members(const struct tracing *tracing, const struct tracker *tracker,
			   struct tracefs_instance *instance, struct error *error)
{
	int result = setting_write(instance, "options/event-fork", "1");

	if (!result)
		result = setting_write_number(instance, "set_event_pid",
					      tracing_first_pid(tracing, tracker));
	return result ? setting_failure("a PID filter", result, error) : 0;
}

/*
 * A PID filter is exact only if members come by fork alone. A process that joins by its name or its
 * cgroup would be added some milliseconds late, so for those targets every process is recorded.
 */
int tracing_open_channel(struct tracing *tracing, const struct tracker *tracker, const char *role,
			 bool everyone, struct channel **channel, struct error *error)
{
	struct tracefs_instance *instance;
	int result =
		session_instance(&tracing->session, role, tracing->channel_kb, &instance, error);

	if (result)
		return result;
	*channel = vec_push_new(&tracing->channels, sizeof(**channel));
	result = *channel ? streams_add(&tracing->streams, instance, tracker->cpu_count) : -ENOMEM;
	if (result)
		return setting_failure("the readers", result, error);
	(*channel)->instance = instance;
	/* Newer kernels would copy the strings and buffers that system calls point to. */
	setting_write(instance, "syscall_user_buf_size", "0");
	(*channel)->filtered = !everyone && (tracker->rule->kind == TARGET_PID ||
					     tracker->rule->kind == TARGET_COMMAND);
	if ((*channel)->filtered)
		return tracing_filter_members(tracing, tracker, instance, error);
	result = setting_write_number(instance, "set_event_notrace_pid", (u64)getpid());
	return result ? setting_failure("a PID filter", result, error) : 0;
}

static void add_to_filter(struct tracefs_instance *instance, const struct vec *tids)
{
	char *text = NULL;
	size_t size;
	const char *filter = instance ? "set_event_pid" : "set_ftrace_pid";
	FILE *list = open_memstream(&text, &size);
	const void *tid;

	vec_for_each(tid, tids) {
		if (list)
			fprintf(list, "%u ", (u32)(uintptr_t)tid);
	}
	if (!list || fclose(list) || tracefs_instance_file_append(instance, filter, text) < 0)
		notice("cannot add to ftrace's PID filter, so some arguments or calls are missed: %s",
		       strerror(errno));
	free(text);
}

void tracing_add_members(const struct tracing *tracing, struct vec *tids)
{
	const struct channel *channel;

	if (!tids->count)
		return;
	if (tracing->members)
		add_to_filter(tracing->members, tids);
	vec_for_each(channel, &tracing->channels) {
		if (channel == tracing->graph || channel->filtered)
			add_to_filter(channel->instance, tids);
	}
	tids->count = 0;
}

void tracing_pace_runtimes(struct tracing *tracing, struct tracker *tracker, u64 time)
{
	bool fast = tracker->switches - tracing->runtimes.switches > FAST_SWITCHING;
	bool second_over = time - tracing->runtimes.since >= NS_PER_S;

	if (fast != tracing->runtimes.paused && (fast || second_over)) {
		setting_write(tracing->main, "events/sched/sched_stat_runtime/enable",
			      fast ? "0" : "1");
		tracing->runtimes.paused = fast;
		if (!fast)
			tracker->runtimes_resumed = tracker_now(tracker);
	}
	if (second_over) {
		tracing->runtimes.since = time;
		tracing->runtimes.switches = tracker->switches;
	}
}
