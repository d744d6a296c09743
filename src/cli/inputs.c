// SPDX-License-Identifier: MIT
#include "cli/inputs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "symbols/launch.h"
#include "symbols/object.h"
#include "target/script.h"
#include "util/file.h"
#include "util/text.h"

#define ZIP_MAGIC "PK\3\4" /* a jar is a zip file */
/* The characters that can delimit a path in `sh -c` code, an option's value or a class path. */
#define SEPARATORS " \t\n;&|()<>'\"`=:,"

/* A list for text_lists(). */
#define CODE_ENDINGS                                                                          \
	"sh bash zsh py pyc pl pm rb php lua tcl R js mjs cjs ts go awk sed bt jar war java " \
	"class exs dll ps1 sql mk el"

static bool is_at(const struct stat *file, const char *path)
{
	struct stat status;

	return !stat(path, &status) && file_is_same(file, &status);
}

static bool is_open_as(const struct stat *file, int fd)
{
	struct stat status;

	return !fstat(fd, &status) && file_is_same(file, &status);
}

/*
 * Whether the command @name could run @file. Every directory in PATH is checked, not just the first
 * with a match: with --user, or after a broken script, execvp() goes on to later ones.
 */
static bool is_on_path(const struct stat *file, const char *name)
{
	const char *dirs = getenv("PATH");
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return is_at(file, name);
	for (dirs = dirs ? dirs : "/bin:/usr/bin";; dirs++) {
		int length = (int)strcspn(dirs, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", length, dirs, length ? "/" : "", name);
		if (file->st_mode & 0111 && is_at(file, path))
			return true;
		dirs += length;
		if (!*dirs)
			return false;
	}
}

static bool begins_with(const char *path, const char *magic)
{
	char start[8];

	file_read(AT_FDCWD, start, sizeof(start), "%s", path);
	return text_starts(start, magic);
}

static bool has_code_ending(const char *path)
{
	const char *dot = strrchr(text_basename(path), '.');

	return dot && text_lists(CODE_ENDINGS, dot + 1, strlen(dot + 1));
}

/* Whether @file is the script that the command's interpreter runs, perhaps through a wrapper. */
static bool is_script_of(const struct target_spec *command, const char *path,
			 const struct stat *file)
{
	const struct interpreter *interpreter;
	char program[PATH_MAX];
	struct launch launch;
	const char *script;

	if (program_find(command->words[0], getenv("PATH"), program))
		return false;
	launch_resolve(&launch, -1, program, command->words + 1);
	interpreter =
		launch.arguments ? interpreter_named(text_basename(launch.arguments[-1])) : NULL;
	script = interpreter ? script_among(interpreter, launch.arguments) : NULL;
	/* A module is named without its ending, as in python3 -m app. */
	return script &&
	       (is_at(file, script) || (has_code_ending(path) && script_is_called(path, script)));
}

/*
 * Whether the @length bytes at @text name @file, and it looks like code. Other files that a command
 * names are not protected: one may be the report itself, for the command to read as it grows.
 */
static bool names_code(const struct stat *file, const char *text, size_t length)
{
	char name[PATH_MAX];

	if (!length || length >= sizeof(name))
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)length, text);
	if (!is_at(file, name))
		return false;
	/* The mode alone says little: on some file systems every file is executable. */
	return has_code_ending(name) || begins_with(name, ZIP_MAGIC) ||
	       (file->st_mode & 0111 && strchr(name, '/') && !strchr(text_basename(name), '.'));
}

static bool is_code_in_arguments(const struct stat *file, const struct target_spec *command)
{
	for (size_t i = 1; i < command->word_count; i++) {
		const char *at = command->words[i];

		if (names_code(file, at, strlen(at)))
			return true;
		for (; *at; at += strspn(at, SEPARATORS)) {
			size_t length = strcspn(at, SEPARATORS);

			if (names_code(file, at, length))
				return true;
			at += length;
		}
	}
	return false;
}

static const char *input_of_command(const struct target_spec *command, const char *path,
				    const struct stat *file)
{
	if (is_on_path(file, command->words[0]))
		return "the command's own file";
	if (!file->st_size)
		return NULL;
	if (is_script_of(command, path, file) || is_code_in_arguments(file, command))
		return "a program or script that the command names";
	if (is_open_as(file, STDIN_FILENO) &&
	    (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return "the command's standard input";
	return NULL;
}

const char *input_saved(const struct options *options, const struct stat *const *saved,
			const struct stat *file)
{
	for (; saved && *saved; saved++)
		if (file_is_same(file, *saved))
			return options->compare ? "a run that is being compared" :
						  "the run that is being replayed";
	return NULL;
}

const char *input_of_run(const struct options *options, const struct stat *const *saved,
			 const char *path, const struct stat *file)
{
	const char *input = input_saved(options, saved, file);

	if (input)
		return input;
	if (options->config.settings.steps && *options->config.settings.steps == '@' &&
	    is_at(file, options->config.settings.steps + 1))
		return "the chain file";
	if (options->target.kind == TARGET_COMMAND && options->target.word_count)
		input = input_of_command(&options->target, path, file);
	/* The kernel protects a running program from writes, but not a library or a script. */
	if (!input && begins_with(path, ELFMAG))
		return "a program or library";
	return !input && begins_with(path, "#!") ? "a script" : input;
}
