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
#define MOST_PIECES 8 /* that the separators in a file's own name may cut it into */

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
	for (const char *at = word; *at; at += strspn(at, SEPARATORS)) {
		if (begins_with_path_of(file, at) ||
		    (at[0] == '-' && isalpha((unsigned char)at[1]) &&
		     begins_with_path_of(file, at + 2)))
			return true;
		at += strcspn(at, SEPARATORS);
	}
	return false;
}

static const char *input_of_command(const struct target_spec *command, const struct stat *file)
{
	if (is_on_path(file, command->words[0]))
		return "the command's own file";
	for (size_t i = 1; i < command->word_count; i++)
		if (names_file(command->words[i], file))
			return "a file that the command's arguments name";
	if (file->st_size && is_open_as(file, STDIN_FILENO) &&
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
		input = input_of_command(&options->target, file);
	/* The kernel protects a running program from writes, but not a library or a script. */
	if (!input && begins_with(path, ELFMAG))
		return "a program or library";
	return !input && begins_with(path, "#!") ? "a script" : input;
}
