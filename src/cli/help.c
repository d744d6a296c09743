// SPDX-License-Identifier: MIT
#include "cli/help.h"

#include <string.h>

#include "cli/table.h"
#include "util/text.h"

#define HELP_COLUMN 24

static const char head[] =
	"procstat says why a service is slow. It accounts for all of each thread's time,\n"
	"names the cause, and gives the command to run next.\n"
	"\n"
	"  procstat nginx                     a table every 5 s; Ctrl-C for the findings\n"
	"  procstat --all                     say which service loses time, and to whom\n"
	"Usage: procstat [OPTIONS] NAME... | -p PID | --cgroup PATH | -- COMMAND [ARG...]\n"
	"       procstat [OPTIONS] --replay FILE | --compare BEFORE AFTER\n";

static const char tail[] =
	"TIME is like 250ms, 2s or 1m. Exit status: 1 if it could not measure or write;\n"
	"2 for a usage error; else 0, or COMMAND's own. See also man procstat.\n";

/* A test checks that each option is in one of these groups. */
static const struct {
	const char *question;
	const char *options;
} groups[] = {
	{ "What is to be watched, and for how long?",
	  "all pid cgroup groups no-groups follow no-follow user interval duration" },
	{ "What does it wait for?", "threads blame wakers syscalls per-process" },
	{ "Which code is slow?",
	  "profile rate func list return-probes probe-all calls kernel-depth min-time root hide count" },
	{ "Why was that request slow?", "downstream no-requests slow chain hist lhist" },
	{ "What did it start?", "spawns tree args failed" },
	{ "Where does the report go?", "live summary top output format table" },
	{ "What happened then, and did my change help?", "replay from to compare fail-over" },
	{ "What works here?", "check backend hrtimer verbose help version" },
};

/* Options that share a line, so that the help fits a page. Completion shows each one's own help. */
static const struct {
	const char *options;
	const char *line;
} pairs[] = {
	{ "groups no-groups",
	  "      --groups, --no-groups  show the target by unit or container, or by process" },
	{ "follow no-follow",
	  "      --follow, --no-follow  take in descendants (as with -p or COMMAND), or not" },
	{ "root hide",
	  "      --root, --hide GLOB[@OBJ]  draw only what lies under these, or all but it" },
	{ "from to", "      --from, --to TIME only that stretch: 90s into it, or 14:02" },
	{ "help version", "  -h, --help, -V, --version" },
};

/* Returns whether the option is in a pair, and prints that if it is the first of it. */
static bool print_pair(FILE *file, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		if (!text_lists(pairs[i].options, name, strlen(name)))
			continue;
		if (text_starts(pairs[i].options, name))
			fprintf(file, "%s\n", pairs[i].line);
		return true;
	}
	return false;
}

static void print_option(FILE *file, const struct option_spec *spec)
{
	/* A wrong value's error lists all the choices. */
	const char *choices = spec->choices && strlen(spec->choices) > PAGE_WIDTH / 2 ?
				      "see the manual" :
				      spec->choices;
	int used = spec->letter ? fprintf(file, "  -%c, ", spec->letter) : fprintf(file, "      ");

	used += fprintf(file, "--%s %s", spec->name, spec->value ? spec->value : "");
	used += fprintf(file, "%*s%s", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", spec->help);
	for (struct word word = { choices }; text_next_word(&word, " ");) {
		if (used + 1 + word.length > PAGE_WIDTH)
			used = fprintf(file, "\n%*s", HELP_COLUMN - 1, "") - 1;
		used += fprintf(file, " %.*s", word.length, word.start);
	}
	fputc('\n', file);
}

void help_print(FILE *file)
{
	fputs(head, file);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		fprintf(file, "%s\n", groups[i].question);
		for (struct word name = { groups[i].options }; text_next_word(&name, " ");)
			for (const struct option_spec *spec = option_table(); spec->name; spec++)
				if (text_lists(spec->name, name.start, (size_t)name.length) &&
				    !print_pair(file, spec->name))
					print_option(file, spec);
	}
	fputs(tail, file);
}
