// SPDX-License-Identifier: MIT
#include "target/script.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

#define VERSION "*([-0-9.])"

/* All fields but `title` are extended shell patterns. Any but `comm` may be NULL. */
struct interpreter {
	const char *comm;
	const char *with_value;	 /* options whose value is the next argument */
	const char *inline_code; /* options that give the program itself, so there is no script */
	const char *subcommand;	 /* a word that can stand before the script */
	const char *title;	 /* its name in messages, if the comm does not say what it is */
};

#define NODE_OPTIONS                                                                  \
	.with_value = "@(-r|-C|--require|--import|--loader|--conditions|--env-file)", \
	.inline_code = "@(-e|-p|-pe|--eval|--print)"

static const struct interpreter interpreters[] = {
	{ .comm = "@(python|pypy)" VERSION, .with_value = "-[WX]", .inline_code = "-*([a-zA-Z])c" },
	{ .comm = "node?(js)", NODE_OPTIONS },
	{ .comm = "?(node-)MainThread", NODE_OPTIONS, .title = "node" },
	{ .comm = "@(deno|bun)", .inline_code = "@(-e|eval)", .subcommand = "run" },
	{ .comm = "java",
	  .with_value = "@(-cp|-classpath|-p|--class-path|--module-path|--add-+([a-z]))" },
	{ .comm = "?(a|ba|da|k|mk|z|c|tc|fi)sh",
	  .with_value = "[-+]*([a-z])[oO]",
	  .inline_code = "-*([a-z])c*([a-z])" },
	{ .comm = "@(perl|ruby)" VERSION, .with_value = "-[Ir]", .inline_code = "-*([a-z])[eE]" },
	{ .comm = "php" VERSION, .with_value = "-[cd]", .inline_code = "-r" },
	{ .comm = "lua?(jit)" VERSION, .with_value = "-l", .inline_code = "-e" },
	{ .comm = "dotnet", .subcommand = "exec" },
	{ .comm = "@(tclsh|wish|expect|guile|julia|mono|pwsh|Rscript|escript)" VERSION },
	{ .comm = "?([gm])awk", .with_value = "-[vF]" },
};

static bool matches(const char *pattern, const char *word)
{
	return pattern && !fnmatch(pattern, word, FNM_EXTMATCH);
}

const struct interpreter *interpreter_named(const char *comm)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if (matches(interpreters[i].comm, comm))
			return &interpreters[i];
	return NULL;
}

const char *interpreter_title(const struct interpreter *interpreter, const char *comm)
{
	return interpreter->title ? interpreter->title : comm;
}

/* Options are short, so long words are skipped: fnmatch()'s time and stack grow with length. */
static bool is_option(const char *pattern, const char *word)
{
	return strlen(word) < 32 && matches(pattern, word);
}

/* java's -jar and python's -m need no rule: their value is the first word that is not an option. */
static const char *script_among(const struct interpreter *interpreter, char *const *arguments)
{
	for (; *arguments; arguments++) {
		const char *word = *arguments;

		/* The code is in the arguments, or on standard input. */
		if (is_option(interpreter->inline_code, word) || !strcmp(word, "-"))
			return NULL;
		if (is_option(interpreter->with_value, word) && arguments[1])
			arguments++;
		else if (*word != '-' && *word != '+' && !is_option(interpreter->subcommand, word))
			return word;
	}
	return NULL;
}

const char *script_in(const struct interpreter *interpreter, const char *args, size_t size)
{
	char **words = calloc(size + 1, sizeof(*words));
	const char *script;

	if (!words)
		return NULL;
	for (size_t at = strlen(args) + 1, count = 0; at < size; at += strlen(args + at) + 1)
		words[count++] = (char *)args + at;
	script = script_among(interpreter, words);
	free(words);
	return script;
}

bool script_is_called(const char *path, const char *name)
{
	const char *file = text_basename(path);
	size_t length = strlen(name);

	if (!length || strncmp(file, name, length) != 0)
		return false;
	return !file[length] || file + length == strrchr(file, '.');
}
