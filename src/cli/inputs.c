// SPDX-License-Identifier: MIT
#include "cli/inputs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/probes.h"
#include "symbols/scope.h"
#include "util/file.h"
#include "util/text.h"

#define MAX_SCRIPT_DEPTH 5 /* a #! line can name another script */
#define SHEBANG_SIZE 256
#define ZIP_MAGIC "PK\3\4" /* a jar is a zip file */
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* What stands around a path in `sh -c` code, in an option's value, or in a class path. */
#define SEPARATORS " \t\n;&|()<>'\"`=:,"

/* These are lists for text_lists(). */
#define INTERPRETERS                                                                         \
	"sh ash bash dash ksh zsh csh tcsh fish perl ruby python pypy php lua luajit tclsh " \
	"Rscript node nodejs deno bun java julia expect escript"
/* Programs that run the rest of their command line. */
#define LAUNCHERS                                                                                  \
	"env nice ionice chrt taskset numactl timeout time nohup setsid stdbuf sudo doas runuser " \
	"setpriv setarch prlimit unshare nsenter flock busybox strace systemd-run"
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

/* Every directory counts: with --user, or past a broken script, execvp() goes on to later ones. */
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
	return !strncmp(start, magic, strlen(magic));
}

/* Whether a #! line on the way from @program to a binary names @file. */
static bool interprets(const struct stat *file, const char *program)
{
	char path[PATH_MAX], line[SHEBANG_SIZE], *rest;

	for (int depth = 0; program && depth < MAX_SCRIPT_DEPTH; depth++) {
		const char *word;

		if (program_find(program, getenv("PATH"), path) ||
		    file_read(AT_FDCWD, line, sizeof(line), "%s", path) < 2 ||
		    strncmp(line, "#!", 2) != 0)
			return false;
		line[strcspn(line, "\n")] = '\0';
		program = word = strtok_r(line + 2, " \t", &rest);
		for (; word; word = strtok_r(NULL, " \t", &rest)) {
			if (is_on_path(file, word))
				return true;
			if (!strcmp(text_basename(program), "env") && *word != '-' &&
			    !strchr(word, '='))
				program = word;
		}
	}
	return false;
}

/* A version may follow the name, as in python3.11. */
static bool is_one_of(const char *programs, const char *word)
{
	const char *name = text_basename(word);
	size_t length = strlen(name);

	while (length && strchr("0123456789.", name[length - 1]))
		length--;
	return text_lists(programs, name, length);
}

/* Whether @file is the first operand of an interpreter, which may stand behind a launcher. */
static bool is_script_operand(const struct stat *file, const struct target_spec *command)
{
	bool launched = is_one_of(LAUNCHERS, command->words[0]);
	bool expected = is_one_of(INTERPRETERS, command->words[0]);

	for (size_t i = 1; i < command->word_count; i++) {
		const char *word = command->words[i];

		if (expected && is_at(file, word))
			return true;
		/* An option that is more than letters may be the code itself, like -e'print 1'. */
		if (*word != '-' || word[strspn(word, LETTERS "-")])
			expected = launched && is_one_of(INTERPRETERS, word);
	}
	return false;
}

static bool has_code_ending(const char *path)
{
	const char *dot = strrchr(text_basename(path), '.');

	return dot && text_lists(CODE_ENDINGS, dot + 1, strlen(dot + 1));
}

static bool looks_like_code(const struct stat *file, const char *path)
{
	/* The mode alone says little: on some file systems every file is executable. */
	if (file->st_mode & 0111 && !strchr(text_basename(path), '.'))
		return true;
	return has_code_ending(path) || begins_with(path, ELFMAG) || begins_with(path, "#!") ||
	       begins_with(path, ZIP_MAGIC);
}

/*
 * Whether @text is the name of @file, and that is code. Another file that a command names may be
 * the report itself, for the command to read as it grows.
 */
static bool names_code(const struct stat *file, bool is_code, const char *text, size_t length)
{
	char name[PATH_MAX];

	if (!length || length >= sizeof(name))
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)length, text);
	if (is_code)
		return is_at(file, name) || is_on_path(file, name);
	return has_code_ending(name) && is_at(file, name);
}

static bool is_code_in_arguments(const struct stat *file, const char *path,
				 const struct target_spec *command)
{
	bool is_code = looks_like_code(file, path);

	for (size_t i = 1; i < command->word_count; i++) {
		const char *at = command->words[i];

		if (names_code(file, is_code, at, strlen(at)))
			return true;
		for (; *at; at += strspn(at, SEPARATORS)) {
			size_t length = strcspn(at, SEPARATORS);

			if (names_code(file, is_code, at, length))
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
	if (interprets(file, command->words[0]))
		return "the command's interpreter";
	if (is_script_operand(file, command) || is_code_in_arguments(file, path, command))
		return "a program or script that the command names";
	if (is_open_as(file, STDIN_FILENO) &&
	    (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return "the command's standard input";
	return NULL;
}

const char *input_of_options(const struct options *options, const struct stat *replayed,
			     const char *path, const struct stat *file)
{
	if (replayed && file_is_same(file, replayed))
		return INPUT_REPLAYED;
	if (options->chain && *options->chain == '@' && is_at(file, options->chain + 1))
		return "the chain file";
	if (options->target.kind == TARGET_COMMAND && options->target.word_count)
		return input_of_command(&options->target, path, file);
	return NULL;
}

/* The kernel refuses to truncate a running program, but not a library, whose users then crash. */
static bool is_run_by(const struct stat *file, const struct target *target)
{
	const struct object *object;
	struct error unused;
	struct scope scope;
	bool found = false;

	probes_open_scope(&scope, target, NULL, &unused);
	vec_for_each(object, &scope.objects) {
		if (file_is_same(file, &object->status))
			found = true;
	}
	scope_release(&scope);
	return found;
}

const char *input_of_target(const struct target *target, const struct probe_plan *plan,
			    const char *path, const struct stat *file)
{
	const struct probed_file *probed;

	/* This spares nearly every run the search through the target's files. */
	if (!begins_with(path, ELFMAG))
		return NULL;
	vec_for_each(probed, &plan->files) {
		if (is_open_as(file, probed->fd))
			return "a file that is being probed";
	}
	return is_run_by(file, target) ? "a program or library of the target" : NULL;
}
