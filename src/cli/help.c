// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/help.h"
#include "cli/table.h"

#define HELP_COLUMN 24
#define PAGE_WIDTH 80

static const char head[] =
	"procstat shows where a service's time goes: on each CPU, in waiting for one, in\n"
	"interrupts and asleep. It logs forks and execs, and says why things are slow.\n"
	"\n"
	"  procstat nginx                     a table every 5 s, until Ctrl-C\n"
	"  procstat -t -i 1 -p 4242           each thread of one process, every second\n"
	"  procstat -q -- make -j2            run a command, and sum it up\n"
	"  procstat -s -b -w nginx            add system calls, CPU holders and wakers\n"
	"  procstat --profile nginx           which code runs, waits and sleeps\n"
	"  procstat --tree -- make -j2        where a build went\n"
	"  procstat -f 'ngx_http_*' nginx     time functions\n"
	"  procstat -d 1m -o run.jsonl nginx  save a minute as JSON Lines\n"
	"  procstat --replay run.jsonl -o run.html    and make a page of it\n"
	"\n"
	"Usage: procstat [OPTIONS] NAME...\n"
	"       procstat [OPTIONS] -p PID[,PID...]\n"
	"       procstat [OPTIONS] --cgroup PATH\n"
	"       procstat [OPTIONS] -- COMMAND [ARG...]\n"
	"       procstat [OPTIONS] --replay FILE\n"
	"\n";

static const char tail[] =
	"\n"
	"TIME is like 250ms, 2s, 1m or 1h; for -i and -d a bare number is seconds.\n"
	"Exit status: 0; 1 if it could not measure or write; 2 for a usage error. With\n"
	"COMMAND it is the command's, or 125 if procstat fails. See also man procstat.\n";

static void print_option(FILE *file, const struct option_spec *spec)
{
	/* A wrong value's error lists all the choices. */
	const char *choices = spec->choices && strlen(spec->choices) > PAGE_WIDTH ?
				      "see the manual" :
				      spec->choices;
	int used = spec->letter ? fprintf(file, "  -%c, ", spec->letter) : fprintf(file, "      ");

	used += fprintf(file, "--%s %s", spec->name, spec->value ? spec->value : "");
	used += fprintf(file, "%*s%s", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", spec->help);
	for (const char *word = choices; word && *word; word += strspn(word, " ")) {
		int length = (int)strcspn(word, " ");

		if (used + 1 + length > PAGE_WIDTH)
			used = fprintf(file, "\n%*s", HELP_COLUMN - 1, "") - 1;
		used += fprintf(file, " %.*s", length, word);
		word += length;
	}
	fputc('\n', file);
}

void help_print(FILE *file)
{
	fputs(head, file);
	for (const struct option_spec *spec = option_table(); spec->name; spec++)
		print_option(file, spec);
	fputs(tail, file);
}
