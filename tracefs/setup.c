// SPDX-License-Identifier: MIT
#include "tracefs/setup.h"

#include <string.h>

#include "tracefs/args.h"
#include "tracefs/exits.h"
#include "tracefs/graph.h"
#include "tracefs/lifecycle.h"
#include "tracefs/placement.h"
#include "tracefs/probes.h"
#include "tracefs/renames.h"
#include "tracefs/scheduler.h"
#include "tracefs/session.h"
#include "util/machine.h"

/* At 200,000 switches a second on one CPU, 8 MB lasts a third of a second. */
#define ALL_BUFFERS_KB 16384
#define LEAST_BUFFER_KB 1024
#define MOST_BUFFER_KB 8192
#define MEMBERS_BUFFER_KB 512
#define CHANNEL_BUFFERS 4 /* times the main instance's size */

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
	struct source *source = tracing->source;
	struct error no_graph = { 0 };

	for (size_t i = 0; !source->hrtimer && i < ARRAY_SIZE(sources); i++) {
		int result;

		if (wanted ? strcmp(wanted, sources[i].name) != 0 : tracing->graph && !i)
			continue;
		result = sources[i].use(tracing, tracker, error);
		if (!result)
			source->hrtimer = sources[i].name;
		else if (wanted)
			return result;
		else if (!i)
			no_graph = *error;
		else
			debug("no hrtimer from %s: %s", sources[i].name, error->cause);
	}
	if (wanted && !source->hrtimer)
		return error_set(error, -EINVAL, "use another hrtimer source",
				 "ftrace has no hrtimer source called %s", wanted);
	/* If there is a caveat already, it says why function_graph is not available. */
	if (*no_graph.cause && !*source->caveats)
		source_caveat(source, "%.200s, so hrtimer time is %s%s", no_graph.cause,
			      source->hrtimer ? "from " : "not measured",
			      source->hrtimer ? source->hrtimer : "");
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

static int probe_arguments(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	bool of_members = tracker->config->args || tracker->config->failed;
	int result;

	if (!of_members && !tracker->rule->name_count)
		return 0;
	result = args_define(&tracing->session, error);
	if (result == -ENOTSUP)
		source_caveat(
			tracing->source,
			"without kprobes or event probes, the arguments of very short programs are missed");
	if (result)
		return result == -ENOTSUP ? 0 : result;
	tracker->probing = true;
	if (of_members)
		result = session_instance(&tracing->session, "members", MEMBERS_BUFFER_KB,
					  &tracing->members, error);
	if (of_members && !result)
		result = tracing_filter_members(tracing, tracker, tracing->members, error);
	return result ? result :
			args_probe(&tracing->session, &tracing->decoder, tracker->rule,
				   tracing->main, tracing->members, error);
}

/* Call this after choosing the tracer, which cannot change while the top level is being read. */
static int open_streams(struct tracing *tracing, u32 cpus, struct error *error)
{
	int result = streams_add(&tracing->streams, tracing->main, cpus);

	if (!result && tracing->members)
		result = streams_add(&tracing->streams, tracing->members, cpus);
	if (!result && tracing->session.top_lock >= 0)
		result = streams_add(&tracing->streams, NULL, cpus);
	return result ? setting_failure("the readers", result, error) : 0;
}

/* The references are weak, so the entry of a view that has no part here is NULL. */
#define DECLARE_WEAK(ID, name) \
	extern const struct trace_view name##_trace_view __attribute__((weak));
#define LIST_TRACE_VIEW(ID, name) [VIEW_##ID] = &name##_trace_view,
FOR_EACH_VIEW(DECLARE_WEAK)
static const struct trace_view *const registry[VIEWS] = { FOR_EACH_VIEW(LIST_TRACE_VIEW) };

static int prepare_views(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	int result = 0;

	for (enum view_id id = 0; !result && id < VIEWS; id++) {
		if (!registry[id] || !config_has_view(tracker->config, id))
			continue;
		if (tracker_add_view(tracker, id, registry[id]))
			return error_no_memory(error);
		if (registry[id]->prepare)
			result = registry[id]->prepare(tracing, tracker, error);
	}
	return result;
}

int tracing_open(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	const struct config *config = tracker->config;
	u64 kb = min_u64(max_u64(ALL_BUFFERS_KB / tracker->cpu_count, LEAST_BUFFER_KB),
			 MOST_BUFFER_KB);
	int result = session_open(&tracing->session, config->target->proc, error);

	tracing->channel_kb = CHANNEL_BUFFERS * kb;
	if (!result)
		result = session_instance(&tracing->session, "main", kb, &tracing->main, error);
	if (!result)
		result = prepare_views(tracing, tracker, error);
	if (!result && !config->secondary)
		result = choose_hrtimer(tracing, tracker, error);
	if (!result && !config->secondary)
		result = probe_arguments(tracing, tracker, error);
	if (!result)
		result = open_streams(tracing, tracker->cpu_count, error);
	for (u32 i = 0; !result && i < VIEWS; i++)
		if (tracker->views[i] && tracker->views[i]->enable)
			result = tracker->views[i]->enable(tracing, tracker, error);
	if (!result && config->plan.probes.count)
		result = probes_attach(tracing, tracker, error);
	if (!result && tracker->rule->kind == TARGET_CGROUP &&
	    cgroups_open(&tracker->cgroups, config->target, tracker->cpu_count))
		result = error_no_memory(error);
	return result ? result : enable_events(tracing, tracker, error);
}

void tracing_close(struct tracing *tracing)
{
	struct channel *channel;

	streams_close(&tracing->streams);
	decoder_release(&tracing->decoder);
	vec_for_each(channel, &tracing->channels)
		decoder_release(&channel->decoder);
	vec_clear(&tracing->channels, free);
	session_close(&tracing->session);
}
