// SPDX-License-Identifier: MIT
#include "tracefs/setup.h"

#include <string.h>
#include <unistd.h>

#include "tracefs/args.h"
#include "tracefs/graph.h"
#include "tracefs/probes.h"
#include "util/machine.h"

/* At 200,000 switches a second on one CPU, 8 MB lasts a third of a second. */
#define ALL_BUFFERS_KB 16384
#define LEAST_BUFFER_KB 1024
#define MOST_BUFFER_KB 8192
#define MEMBERS_BUFFER_KB 512
#define FAST_SWITCHING 10000 /* switches in a second */
#define CALL_BUFFERS 4	     /* times the main instance's size */

static int use_graph(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	int result = graph_start(&tracing->session, tracing->main, error);

	for (const struct event_spec *spec = graph_events; !result && spec->name; spec++)
		if ((result = decoder_add(&tracing->decoder, spec)))
			setting_failure(spec->name, result, error);
	return result;
}

static int use_local_timer(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	int result = machine_local_timer(error);

	return result ? result :
			decoder_enable(&tracing->decoder, tracing->main, local_timer_events, error);
}

static int use_irq_handler(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	int irq = machine_timer_irq(error);

	tracker->timer_irq = irq < 0 ? -1 : irq;
	return irq < 0 ? irq : 0;
}

static int choose_hrtimer(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	static const struct {
		const char *name;
		int (*use)(struct tracing *tracing, struct tracker *tracker, struct error *error);
	} sources[] = {
		{ "function_graph", use_graph },
		{ "local_timer", use_local_timer },
		{ "irq_handler", use_irq_handler },
	};
	const char *wanted = tracker->config->hrtimer;

	for (size_t i = 0; !tracing->hrtimer && i < ARRAY_SIZE(sources); i++) {
		int result;

		if (wanted ? strcmp(wanted, sources[i].name) != 0 : tracing->graphing && !i)
			continue;
		result = sources[i].use(tracing, tracker, error);
		if (!result)
			tracing->hrtimer = sources[i].name;
		else if (wanted)
			return result;
		else if (!i)
			tracing->passed_over = *error;
		else
			debug("no hrtimer from %s: %s", sources[i].name, error->cause);
	}
	if (wanted && !tracing->hrtimer)
		return error_set(error, -EINVAL, "use another hrtimer source",
				 "ftrace has no hrtimer source called %s", wanted);
	return 0;
}

static int enable_events(struct tracing *tracing, const struct tracker *tracker,
			 struct error *error)
{
	const struct event_spec *const sets[] = {
		scheduler_events,
		runtime_events,
		exit_events,
		lifecycle_events,
		tracker->config->failed ? failure_events : NULL,
		tracker->rule->kind == TARGET_CGROUP ? cgroup_events : NULL,
	};
	int result = 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(sets); i++)
		if (sets[i])
			result = decoder_enable(&tracing->decoder, tracing->main, sets[i], error);
	if (!result && !decoder_has_field(&tracing->decoder, "task", "task_rename", "pid"))
		result = decoder_enable(&tracing->decoder, tracing->main, prctl_events, error);
	return result;
}

void tracing_pace_runtimes(struct tracing *tracing, u64 switches, u64 time)
{
	bool fast = switches - tracing->runtimes.switches > FAST_SWITCHING;
	bool second_over = time - tracing->runtimes.since >= NS_PER_S;

	if (fast != tracing->runtimes.paused && (fast || second_over)) {
		setting_write(tracing->main, "events/sched/sched_stat_runtime/enable",
			      fast ? "0" : "1");
		tracing->runtimes.paused = fast;
	}
	if (second_over) {
		tracing->runtimes.since = time;
		tracing->runtimes.switches = switches;
	}
}

/* An empty PID filter would let everything through. The watchdog sleeps until the run is over. */
static u32 first_filtered(const struct session *session, const struct tracker *tracker)
{
	return tracker->command_pid ? tracker->command_pid : (u32)session->watchdog;
}

/* The kernel adds a listed task's children to an instance's filter as they are forked. */
static int filter_members(struct tracefs_instance *instance, const struct session *session,
			  const struct tracker *tracker, struct error *error)
{
	int result = setting_write(instance, "options/event-fork", "1");

	if (!result)
		result = setting_write_number(instance, "set_event_pid",
					      first_filtered(session, tracker));
	return result ? setting_failure("a PID filter", result, error) : 0;
}

static int open_members(struct tracing *tracing, const struct tracker *tracker, struct error *error)
{
	int result = session_instance(&tracing->session, "members", MEMBERS_BUFFER_KB,
				      &tracing->members, error);

	return result ? result :
			filter_members(tracing->members, &tracing->session, tracker, error);
}

/*
 * A PID filter is exact only if members come by fork alone. One that joins by its name or its
 * cgroup would be added some milliseconds late, so then every process's hits are recorded.
 */
static int open_channel(struct tracing *tracing, struct channel *channel,
			const struct tracker *tracker, u64 kb, struct error *error)
{
	int result =
		session_instance(&tracing->session, channel == &tracing->calls ? "calls" : "probes",
				 CALL_BUFFERS * kb, &channel->instance, error);

	if (result)
		return result;
	/* Newer kernels would copy the strings and buffers that calls point to. */
	setting_write(channel->instance, "syscall_user_buf_size", "0");
	tracing->channels_filtered =
		tracker->rule->kind == TARGET_PID || tracker->rule->kind == TARGET_COMMAND;
	if (tracing->channels_filtered)
		return filter_members(channel->instance, &tracing->session, tracker, error);
	result = setting_write_number(channel->instance, "set_event_notrace_pid", (u64)getpid());
	return result ? setting_failure("a PID filter", result, error) : 0;
}

/* The named events go first, so that no native call is ever recorded without one. */
static int enable_calls(struct tracing *tracing, struct error *error)
{
	char **names = tracefs_system_events(NULL, "syscalls"), file[SETTING_SIZE];
	int result = names ? 0 : -ENOENT;

	for (char **name = names; !result && *name; name++) {
		snprintf(file, sizeof(file), "events/syscalls/%s/enable", *name);
		if (!strncmp(*name, "sys_enter_", strlen("sys_enter_")))
			result = setting_write(tracing->calls.instance, file, "1");
	}
	tracefs_list_free(names);
	return result ? setting_failure("the system call events", result, error) :
			decoder_enable(&tracing->calls.decoder, tracing->calls.instance,
				       syscall_events, error);
}

static int probe_arguments(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	bool of_members = tracker->config->args || tracker->config->failed;
	int result = of_members || tracker->rule->name_count ?
			     args_define(&tracing->session, error) :
			     -ENOTSUP;

	if (result)
		return result == -ENOTSUP ? 0 : result;
	tracker->probing = true;
	if (of_members)
		result = open_members(tracing, tracker, error);
	return result ? result :
			args_probe(&tracing->session, &tracing->decoder, tracker->rule,
				   tracing->main, tracing->members, error);
}

static int open_streams(struct tracing *tracing, u32 cpus, struct error *error)
{
	int result = streams_add(&tracing->streams, tracing->main, cpus);

	if (!result && tracing->members)
		result = streams_add(&tracing->streams, tracing->members, cpus);
	if (!result && tracing->calls.instance)
		result = streams_add(&tracing->streams, tracing->calls.instance, cpus);
	if (!result && tracing->probes.instance)
		result = streams_add(&tracing->streams, tracing->probes.instance, cpus);
	if (!result && tracing->session.top_lock >= 0)
		result = streams_add(&tracing->streams, NULL, cpus);
	return result ? setting_failure("the readers", result, error) : 0;
}

static int open_graph(struct tracing *tracing, struct tracker *tracker, u64 kb, struct error *error)
{
	struct graph_tree wanted = { tracker->config->plan.call_filter.kernel_depth,
				     first_filtered(&tracing->session, tracker),
				     CALL_BUFFERS * kb };
	int result;

	tracing->graphing =
		!graph_start_tree(&tracing->session, tracing->main, wanted, &tracing->no_graph);
	tracker->syscall_leaves = !tracing->graphing;
	if (!tracing->graphing)
		return 0;
	result = callees_read_names(tracker);
	for (const struct event_spec *spec = callee_events; !result && spec->name; spec++)
		result = decoder_add(&tracing->graph.decoder, spec);
	return result ? setting_failure("function_graph", result, error) : 0;
}

int tracing_open(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	const struct config *config = tracker->config;
	u64 kb = min_u64(max_u64(ALL_BUFFERS_KB / tracker->cpu_count, LEAST_BUFFER_KB),
			 MOST_BUFFER_KB);
	int result = session_open(&tracing->session, tracker->config->target->proc, error);

	if (!result)
		result = session_instance(&tracing->session, "main", kb, &tracing->main, error);
	/* Before the probes, which show as events of the top level and so make it look taken. */
	if (!result && tracker->calls && config->plan.call_filter.kernel_depth)
		result = open_graph(tracing, tracker, kb, error);
	if (!result && !config->secondary)
		result = choose_hrtimer(tracing, tracker, error);
	if (!result && !config->secondary)
		result = probe_arguments(tracing, tracker, error);
	if (!result && (config_has_view(config, VIEW_SYSCALL) || tracker->syscall_leaves))
		result = open_channel(tracing, &tracing->calls, tracker, kb, error);
	if (!result && config_has_probes(tracker->config))
		result = open_channel(tracing, &tracing->probes, tracker, kb, error);
	if (!result)
		result = open_streams(tracing, tracker->cpu_count, error);
	if (!result && tracing->calls.instance)
		result = enable_calls(tracing, error);
	if (!result)
		result = probes_attach(tracing, &config->plan, &tracker->ledger->probes, error);
	if (!result && tracker->rule->kind == TARGET_CGROUP &&
	    cgroups_open(&tracker->cgroups, config->target, tracker->cpu_count))
		result = error_no_memory(error);
	return result ? result : enable_events(tracing, tracker, error);
}

void tracing_close(struct tracing *tracing)
{
	streams_close(&tracing->streams);
	decoder_release(&tracing->decoder);
	decoder_release(&tracing->calls.decoder);
	decoder_release(&tracing->probes.decoder);
	decoder_release(&tracing->graph.decoder);
	session_close(&tracing->session);
}

static void add_to_filter(struct tracefs_instance *instance, const char *filter,
			  const struct vec *tids)
{
	char *text = NULL;
	size_t size;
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
	struct tracefs_instance *filtered[] = { tracing->members, tracing->calls.instance,
						tracing->probes.instance };

	for (size_t i = 0; tids->count && i < ARRAY_SIZE(filtered); i++)
		if (filtered[i] && (!i || tracing->channels_filtered))
			add_to_filter(filtered[i], "set_event_pid", tids);
	if (tids->count && tracing->graphing)
		add_to_filter(NULL, "set_ftrace_pid", tids);
	tids->count = 0;
}
