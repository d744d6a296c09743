// SPDX-License-Identifier: MIT
#include "cli/inputs.h"

#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

/* The characters that can delimit a path in `sh -c` code, an option's value or a class path. */
#define SEPARATORS " \t\n;&|()<>'\"`=:,@"
#define MOST_PIECES 8 /* separators in a path may cut it into this many pieces */
#define REMEDY "write to another file"

static bool is_at(const struct stat *file, const char *path)
{
	struct stat status;

	return !stat(path, &status) && file_is_same(file, &status);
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

/* Whether @text begins with a path of @file, which ends at a separator or with the text. */
static bool begins_with_path_of(const struct stat *file, const char *text)
{
	char name[PATH_MAX];
	size_t length = 0;

	for (int pieces = 0; pieces < MOST_PIECES; pieces++, length++) {
		length += strcspn(text + length, SEPARATORS);
		if (length >= sizeof(name))
			break;
		*(char *)mempcpy(name, text, length) = '\0';
		if (is_at(file, name))
			return true;
		if (!text[length])
			break;
	}
	return false;
}

/* Whether @word names @file: as a whole, or as in if=data, -fdata and 'sort <"my data"'. */
static bool names_file(const char *word, const struct stat *file)
{
	if (is_at(file, word))
		return true;
	for (struct word piece = { word }; text_next_word(&piece, SEPARATORS);) {
		const char *at = piece.start;

		if (begins_with_path_of(file, at) ||
		    (at[0] == '-' && isalpha((unsigned char)at[1]) &&
		     begins_with_path_of(file, at + 2)))
			return true;
	}
	return false;
}

static const char *input_of_command(const struct target_spec *command, const struct stat *file)
{
	struct stat input;

	if (is_on_path(file, command->words[0]))
		return "the command's own file";
	for (size_t i = 1; i < command->word_count; i++)
		if (names_file(command->words[i], file))
			return "a file that the command's arguments name";
	if (file->st_size && !fstat(STDIN_FILENO, &input) && file_is_same(file, &input) &&
	    (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return "the command's standard input";
	return NULL;
}

/* Says what @file at @path is, such as "the chain file". NULL if a report may replace it. */
static const char *describe_input(const struct options *options, const char *path,
				  const struct stat *file)
{
	const char *steps = options->config.settings.steps, *input = NULL;
	char start[8];

	if (steps && *steps == '@' && is_at(file, steps + 1))
		return "the chain file";
	if (options->target.kind == TARGET_COMMAND && options->target.word_count)
		input = input_of_command(&options->target, file);
	if (input)
		return input;
	/* The kernel protects a running program from writes, but not a library or a script. */
	file_read(AT_FDCWD, start, sizeof(start), "%s", path);
	if (text_starts(start, ELFMAG))
		return "a program or library";
	return text_starts(start, "#!") ? "a script" : NULL;
}

int inputs_protect_saved(const struct options *options, const char *path, const struct stat *file,
			 struct error *error)
{
	for (size_t i = 0; S_ISREG(file->st_mode) && i < options->saved.count; i++)
		if (file_is_same(file, options->saved.items[i]))
			return error_set(error, -EINVAL, REMEDY, "%s is %s", path,
					 options->compare ? "a run that is being compared" :
							    "the run that is being replayed");
	return 0;
}

int inputs_protect(const struct options *options, const char *path, struct error *error)
{
	const char *input;
	struct stat file;

	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return 0;
	if (inputs_protect_saved(options, path, &file, error))
		return -EINVAL;
	input = describe_input(options, path, &file);
	return input ? error_set(error, -EINVAL, REMEDY, "%s is %s", path, input) : 0;
}
