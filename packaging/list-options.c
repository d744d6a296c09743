// SPDX-License-Identifier: MIT
/* list-options bash|zsh: prints the option table for that shell's completion. */
#include <stdio.h>
#include <string.h>

#include "cli/table.h"

/* Writes @text within single quotes. A byte in @dropped is left out, one in @escaped gets a \. */
static void write_quoted(const char *text, const char *dropped, const char *escaped)
{
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", stdout);
		else if (!strchr(dropped, *text))
			printf("%s%c", strchr(escaped, *text) ? "\\" : "", *text);
	}
}

/* An entry of an associative array: the name of its value, or "=" and its choices. */
static void write_for_bash(const struct option_spec *spec, const char *name)
{
	printf("\t\t[%s]='%s", name, spec->choices ? "= " : "");
	write_quoted(spec->choices ? spec->choices : spec->value ? spec->value : "", ",", "");
	puts("'");
}

/* A specification for _arguments. */
static void write_for_zsh(const struct option_spec *spec, const char *name)
{
	const char *joint = !spec->value ? "" : name[1] == '-' ? "=" : "+";

	printf("\t'%s%s%s[", spec->type == OPTION_LIST ? "*" : "", name, joint);
	write_quoted(spec->help, "", "[]");
	putchar(']');
	if (spec->value) {
		putchar(':');
		write_quoted(spec->value, "", ":");
		fputs(spec->choices ? ":(" : ":->", stdout);
		write_quoted(spec->choices ? spec->choices : spec->value, ",'", "");
		fputs(spec->choices ? ")" : "", stdout);
	}
	puts("'");
}

int main(int argc, char **argv)
{
	void (*write_option)(const struct option_spec *, const char *) =
		argc > 1 && !strcmp(argv[1], "zsh") ? write_for_zsh : write_for_bash;
	char name[64];

	for (const struct option_spec *spec = option_table(); spec->name; spec++) {
		snprintf(name, sizeof(name), "--%s", spec->name);
		write_option(spec, name);
		if (spec->letter)
			write_option(spec, (char[]){ '-', spec->letter, '\0' });
	}
	return fflush(stdout) != 0;
}
