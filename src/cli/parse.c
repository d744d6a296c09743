// SPDX-License-Identifier: MIT
#include "cli/parse.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "cli/chain.h"
#include "cli/histograms.h"
#include "cli/table.h"
#include "cli/views.h"
#include "groups/paths.h"
#include "names/probe_spec.h"
#include "util/duration.h"
#include "util/text.h"

#define SEE_HELP "see procstat --help"
#define LONG_BASE 256 /* getopt_long() returns this plus the option's place in the table */
#define LEAST_INTERVAL_NS (10 * NS_PER_MS)

static bool is_choice(const char *choices, const char *text)
{
	for (struct word choice = { choices }; text_next_word(&choice, ", ");)
		if (!strncmp(choice.start, text, (size_t)choice.length) && !text[choice.length])
			return true;
	return false;
}

static int set_time(const struct option_spec *spec, const char *text, u64 *ns, struct error *error)
{
	uint64_t parsed;
	int result = duration_parse(text, spec->type == OPTION_TIME ? NS_PER_S : 0, &parsed);

	if (result || (!parsed && spec->type == OPTION_TIME))
		return error_set(error, -EINVAL, "write it like 250ms, 2s, 1m or 1h", "--%s %s: %s",
				 spec->name, text,
				 result == -ERANGE ? "longer than ten years" :
				 result		   ? "not a length of time" :
						     "it must be more than zero");
	*ns = parsed;
	return 0;
}

static int set_count(const struct option_spec *spec, const char *text, u64 *count,
		     struct error *error)
{
	char *end;

	*count = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || *count > INT32_MAX)
		return error_set(error, -EINVAL, "give a whole number", "--%s %s: not a count",
				 spec->name, text);
	return 0;
}

static int set_option(struct options *options, const struct option_spec *spec, char *text,
		      struct error *error)
{
	void *place = (char *)options + spec->place;
	char remedy[192];

	if (spec->choices && !is_choice(spec->choices, text)) {
		snprintf(remedy, sizeof(remedy), "choose one of %s", spec->choices);
		return error_set(error, -EINVAL, remedy, "--%s %s: not known", spec->name, text);
	}
	options->top_given |= place == &options->top;
	if (!spec->draws)
		options->measuring = spec->name;
	options->config.views |= spec->views;
	switch (spec->type) {
	case OPTION_VIEW:
		return 0;
	case OPTION_FLAG:
		*(bool *)place = true;
		/* Of --follow and --no-follow, the later one wins. */
		if (place == &options->follow)
			options->no_follow = false;
		return 0;
	case OPTION_ACTION:
		options->action = (enum action)spec->place;
		return 0;
	case OPTION_TIME:
	case OPTION_LENGTH:
		return set_time(spec, text, place, error);
	case OPTION_COUNT:
		return set_count(spec, text, place, error);
	case OPTION_LIST:
		return vec_push(place, text) ? error_no_memory(error) : 0;
	default:
		if (spec->once && *(const char **)place)
			return error_set(error, -EINVAL, "run procstat once for each",
					 "a run has one --%s", spec->name);
		*(const char **)place = text;
		return 0;
	}
}

static int keep_option(struct options *options, const struct option_spec *spec, int code)
{
	if (spec->local)
		return 0;
	if (vec_adopt(&options->kept,
		      code == spec->letter ? text_new("-%c", code) : text_new("--%s", spec->name)))
		return -ENOMEM;
	return spec->value ? vec_adopt(&options->kept, strdup(optarg)) : 0;
}

/* Refuses the abbreviations that getopt_long() takes: a future option could make them ambiguous. */
static const struct option_spec *find_option(int code, const char *word)
{
	for (const struct option_spec *spec = option_table(); spec->name; spec++) {
		if (code == spec->letter)
			return spec;
		if (code == LONG_BASE + (spec - option_table()) &&
		    strcspn(word + 2, "=") == strlen(spec->name))
			return spec;
	}
	return NULL;
}

static int refuse_option(int code, const char *word, struct error *error)
{
	const struct option_spec *spec =
		code < LONG_BASE && optopt ? find_option(optopt, word) : NULL;

	if (spec && code == ':')
		return error_set(error, -EINVAL, SEE_HELP, "--%s needs a value: %s", spec->name,
				 spec->value);
	if (spec)
		return error_set(error, -EINVAL, SEE_HELP, "--%s takes no value", spec->name);
	if (strncmp(word, "--", 2) != 0)
		return error_set(error, -EINVAL, SEE_HELP ", or put -- before a command",
				 "unknown option -%c", optopt);
	return error_set(error, -EINVAL, SEE_HELP, "unknown option %s", word);
}

/* Reads the options up to the end or to "--". The words after "--" are the command. */
static int read_options(struct options *options, int argc, char **argv, struct error *error)
{
	struct option longs[MAX_OPTIONS] = { 0 };
	char shorts[2 * MAX_OPTIONS] = "-:", *end = shorts + 2;
	int result = 0;

	for (int i = 0; option_table()[i].name; i++) {
		const struct option_spec *spec = &option_table()[i];

		longs[i] = (struct option){ spec->name, spec->value != NULL, NULL, LONG_BASE + i };
		if (spec->letter)
			end += snprintf(end, 3, "%c%s", spec->letter, spec->value ? ":" : "");
	}
	for (optind = 0; !result;) {
		const char *word = argv[optind ? optind : 1];
		int code = getopt_long(argc, argv, shorts, longs, NULL);
		const struct option_spec *spec = code > 1 ? find_option(code, word) : NULL;

		if (code == -1 && word) {
			options->target.kind = TARGET_COMMAND;
			options->target.words = argv + optind;
			options->target.word_count = (size_t)(argc - optind);
		}
		if (code == -1)
			break;
		if (code == 1)
			result = vec_push(&options->names, optarg) ? error_no_memory(error) : 0;
		else if (!spec)
			result = refuse_option(code, word, error);
		else
			result = keep_option(options, spec, code) ?
					 error_no_memory(error) :
					 set_option(options, spec, optarg, error);
	}
	return result;
}

static int choose_target(struct options *options, struct error *error)
{
	const struct vec *given[] = {
		[TARGET_NAME] = &options->names,
		[TARGET_PID] = &options->pids,
		[TARGET_CGROUP] = &options->cgroups,
	};
	struct target_spec *target = &options->target;
	int kinds = target->kind == TARGET_COMMAND;

	if (kinds && !target->word_count)
		return error_set(error, -EINVAL, "write it like: procstat -- make -j2",
				 "no command after --");
	for (size_t kind = 0; kind < ARRAY_SIZE(given); kind++) {
		if (!given[kind]->count || kinds++)
			continue;
		target->kind = (enum target_kind)kind;
		target->words = (char *const *)given[kind]->items;
		target->word_count = given[kind]->count;
	}
	/* A forgotten name must not put probes in every process. */
	if (!kinds && (options->list || (options->config.needs & NEEDS_PLAN && !options->all)))
		return error_set(error, -EINVAL,
				 "give a NAME, -p PID, --cgroup PATH or -- COMMAND (" SEE_HELP ")",
				 "nothing to probe");
	if (!kinds && (options->config.downstream || options->no_follow))
		return error_set(error, -EINVAL, "give a target, or leave that out",
				 "--%s means nothing when every process is watched",
				 options->no_follow ? "no-follow" : "downstream");
	if (!kinds)
		target->kind = TARGET_ALL;
	if (kinds + options->all > 1 || options->cgroups.count > 1)
		return error_set(error, -EINVAL,
				 "give names, or -p, or one --cgroup, or --all, or -- COMMAND",
				 "a run has one kind of target");
	if (target->user && target->kind != TARGET_COMMAND)
		return error_set(error, -EINVAL, "add -- COMMAND, or leave it out",
				 "--user says who runs a command, and there is none");
	target->downstream = options->config.downstream;
	target->show_args = options->config.args;
	target->follow = !options->no_follow &&
			 (options->follow || target->kind == TARGET_PID ||
			  target->kind == TARGET_COMMAND || target->kind == TARGET_ALL);
	return 0;
}

/* A run that has groups says who held the CPU unasked, if its back end can. */
static int choose_groups(struct options *options, struct error *error)
{
	const struct target_spec *target = &options->target;
	struct config *config = &options->config;
	const char *tracer_option = config_option_for(config, NEEDS_TRACER);

	if (options->no_groups && config->needs & NEEDS_GROUPS)
		return error_set(error, -EINVAL, "leave one of them out",
				 "--groups and --no-groups contradict each other");
	if (!options->no_groups &&
	    (target->kind == TARGET_ALL ||
	     (target->kind == TARGET_CGROUP && cgroup_holds_groups(target->words[0]))))
		views_turn_on(config, VIEW_GROUP);
	config->logs_spawns |= !(config->needs & NEEDS_GROUPS) || config->args || config->failed ||
			       config_has_view(config, VIEW_TREE);
	config->blames_groups =
		config->needs & NEEDS_GROUPS && !config_has_view(config, VIEW_BLAME);
	if (config->blames_groups) {
		views_turn_on(config, VIEW_BLAME);
		config->needed_by[__builtin_ctz(NEEDS_TRACER)] = tracer_option;
	}
	return 0;
}

static int check_replay(const struct options *options, struct error *error)
{
	if (options->measuring)
		return error_set(error, -EINVAL, "leave it out; a replay shows all that was saved",
				 "--%s is about measuring, which --replay does not do",
				 options->measuring);
	if (options->names.count || options->target.kind == TARGET_COMMAND)
		return error_set(error, -EINVAL, "give it one file and nothing to watch",
				 "--replay takes no target");
	return 0;
}

static int check_compare(struct options *options, struct error *error)
{
	const char *percent = options->fail_over;
	char *end = NULL;

	if (options->measuring || options->replay)
		return error_set(error, -EINVAL, "leave it out", "--%s does not go with --compare",
				 options->replay ? "replay" : options->measuring);
	if (options->names.count != 1 || options->target.kind == TARGET_COMMAND)
		return error_set(error, -EINVAL,
				 "write it like: procstat --compare before.jsonl after.jsonl",
				 "--compare takes two saved runs, or folders of them");
	if (!strcmp(options->compare, "-") && !strcmp(options->names.items[0], "-"))
		return error_set(error, -EINVAL, "give one of the runs as a file",
				 "standard input cannot be both runs");
	if (percent && isdigit((unsigned char)*percent))
		options->fail_over_percent = strtod(percent, &end);
	if (percent && (!end || (*end && strcmp(end, "%") != 0)))
		return error_set(error, -EINVAL, "give a number, such as 10 or 2.5",
				 "--fail-over %s: not a percentage", percent);
	return 0;
}

/* Checks a command line that has --replay, --compare, or an option that needs one of those. */
static int check_saved(struct options *options, struct error *error)
{
	if (options->fail_over && !options->compare)
		return error_set(error, -EINVAL, "add --compare BEFORE AFTER",
				 "--fail-over judges a comparison, and there is none");
	if (!options->replay && !options->compare)
		return error_set(error, -EINVAL, "add --replay or --compare; -d limits a live run",
				 "--from and --to choose a part of a saved run, and there is none");
	if (moment_parse(&options->excerpt.from, "from", options->from, error) ||
	    moment_parse(&options->excerpt.to, "to", options->to, error))
		return -EINVAL;
	return options->compare ? check_compare(options, error) : check_replay(options, error);
}

static int check_live(const struct options *options, struct error *error)
{
	const char *path, *other = options->compare			      ? "--compare" :
				   options->quiet			      ? "--summary" :
				   options->list			      ? "--list" :
				   options->format && !options->outputs.count ? "--format" :
										NULL;

	vec_for_each(path, &options->outputs)
		other = strcmp(path, "-") ? other : "-o -";
	return other ? error_set(error, -EINVAL, "leave one out; -o FILE works beside --live",
				 "%s does not go with --live, which has the terminal", other) :
		       0;
}

static int turn_on_views(struct config *config, struct error *error)
{
	for (enum view_id id = 0; id < VIEWS; id++) {
		if (!config_has_view(config, id) || !all_views[id]->implies)
			continue;
		/* This view goes on first, so that an error names the option that was typed. */
		views_turn_on(config, id);
		config->views |= all_views[id]->implies(config);
	}
	for (enum view_id id = 0; id < VIEWS; id++) {
		if (config_has_view(config, id) || !all_views[id]->options)
			views_turn_on(config, id);
		if (all_views[id]->check && all_views[id]->check(config, error))
			return -EINVAL;
	}
	return 0;
}

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	int result;

	*options = (struct options){
		.top = 20,
		.backend = "auto",
		.hrtimer = "auto",
		.return_probes = "auto",
	};
	result = read_options(options, argc, argv, error);
	if (result || options->action != ACTION_RUN)
		return result;
	if (options->live && check_live(options, error))
		return -EINVAL;
	if (options->replay || options->compare || options->from || options->to ||
	    options->fail_over)
		return check_saved(options, error);
	if (!options->interval_ns)
		options->interval_ns = options->live ? NS_PER_S : 5 * NS_PER_S;
	options->config.threads |= options->live;
	if (options->interval_ns < LEAST_INTERVAL_NS)
		return error_set(error, -EINVAL, "give 10ms or more", "--interval is too short");
	if (options->config.downstream && options->config.no_requests)
		return error_set(error, -EINVAL, "leave one of them out",
				 "--downstream follows requests, which --no-requests turns off");
	if (strcmp(options->hrtimer, "auto") != 0)
		options->config.hrtimer = options->hrtimer;
	result = turn_on_views(&options->config, error);
	if (!result)
		result = read_steps_and_counts(options, error);
	if (!result)
		result = choose_histograms(options, error);
	if (!result)
		result = choose_target(options, error);
	return result ? result : choose_groups(options, error);
}

void options_release(struct options *options)
{
	for (const struct option_spec *spec = option_table(); spec->name; spec++)
		if (spec->type == OPTION_LIST)
			vec_clear((struct vec *)((char *)options + spec->place), NULL);
	vec_clear(&options->kept, free);
	vec_clear(&options->saved, free);
	vec_clear(&options->names, NULL);
	plan_release(&options->config.plan);
	probe_steps_release(&options->steps);
	probe_steps_release(&options->counted);
}
