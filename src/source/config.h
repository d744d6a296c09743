/* SPDX-License-Identifier: MIT */
/* What a run is asked to measure. It is fixed before a source opens, and is only read after. */
#pragma once

#include "account/profile.h"
#include "account/views.h"
#include "source/plan.h"

/* What a view needs from the source. */
enum need {
	NEEDS_TRACER = 1,    /* switches, interrupts and spawns, which /proc does not show */
	NEEDS_WAKEUPS = 2,   /* the thread state machine must also be fed wake-ups and migrations */
	NEEDS_SUMS = 4,	     /* the view keeps sums under short-lived keys */
	NEEDS_LATENCIES = 8, /* the view times calls, so --hist and --lhist apply */
	NEEDS_PROBES = 16,   /* the plan's probes */
	NEEDS_CALL_PATHS = 32,	/* those probes' hits in order, which only ftrace gives */
	NEEDS_STACKS = 64,	/* samples of threads' stacks, which only BPF takes */
	NEEDS_OPEN_CALLS = 128, /* the calls and chains that are open when the run ends */
	NEEDS_SPANS = 256,	/* each call's or chain's budget: see account/span.h */
	NEEDS_OBJECTS = 512,	/* the name of what each sleep is on, such as a file or a futex */
	NEEDS_GROUPS = 1024,	/* each process's group, memory and disk traffic */
	NEEDS_PLAN = NEEDS_PROBES | NEEDS_CALL_PATHS, /* with either, the run plans probes */
};

/* The values of the views' options, as typed. The strings are argv's. */
struct view_settings {
	struct vec functions;
	const char *steps;
	struct vec counts;
	u64 kernel_depth;
	u64 min_ns;
	struct vec roots;
	struct vec hides;
	const char *rate;
	u64 slow_ns;
};

struct config {
	const struct target *target;
	u32 views;		   /* view_bit() of each view that is on */
	u32 needs;		   /* the needs of those views */
	const char *needed_by[32]; /* see config_option_for() */
	struct view_settings settings;
	bool threads; /* rows are per thread */
	bool args;
	bool failed;
	bool no_requests;
	bool logs_spawns;
	bool is_saved;	     /* so it may be compared, which takes yardsticks */
	bool blames_groups;  /* waits are blamed only because the run has groups, and so by group */
	bool downstream;     /* local peers that requests wait for become members */
	bool secondary;	     /* this source only draws the call tree, beside another */
	const char *hrtimer; /* the only hrtimer source to try, or NULL for the best */
	struct linear_scale scales[SCALES];
	struct probe_plan plan;
};

/* The name of the first option that gave the run this @need, or NULL. */
static inline const char *config_option_for(const struct config *config, enum need need)
{
	return config->needed_by[__builtin_ctz(need)];
}

static inline bool config_has_view(const struct config *config, enum view_id view)
{
	return config->views & view_bit(view);
}

/* The profile's samples a second, for each thread. The view has checked the option. */
static inline u64 config_rate(const struct config *config)
{
	return config->settings.rate ? strtoull(config->settings.rate, NULL, 10) : DEFAULT_RATE;
}

/* Without this, a plan's functions serve only as steps or for the call tree. */
static inline bool config_times_functions(const struct config *config)
{
	return config_has_view(config, VIEW_FUNC);
}

static inline bool config_has_function_spans(const struct config *config)
{
	return config->needs & NEEDS_SPANS && config_times_functions(config);
}

/* System calls make spans unless the run times functions or a chain. */
static inline bool config_has_syscall_spans(const struct config *config)
{
	return config->needs & NEEDS_SPANS && !config_times_functions(config) &&
	       !config->settings.steps;
}
