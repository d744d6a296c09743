// SPDX-License-Identifier: MIT
#include "cli/destination.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "util/command_line.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* The status flags of @fd if procstat was started with it and it writes to @file, or else -1. */
static int writer_flags(int fd, const struct stat *file)
{
	int flags = fcntl(fd, F_GETFL);
	struct stat status;

	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY || fcntl(fd, F_GETFD) & FD_CLOEXEC ||
	    fstat(fd, &status) || !file_is_same(&status, file))
		return -1;
	return flags;
}

/* Whether @fd appends to @file, or has already written to it. */
static bool adds_to(int fd, const struct stat *file)
{
	int flags = writer_flags(fd, file);

	return flags >= 0 && (flags & O_APPEND || lseek(fd, 0, SEEK_CUR) > 0);
}

static int find_adding_descriptor(const struct stat *file)
{
	DIR *fds = opendir("/proc/self/fd");
	int fd = 0;

	while (fds && (fd = dir_next_number(fds)) && !adds_to(fd, file))
		;
	if (fds)
		closedir(fds);
	return fd ? fd : -1;
}

/*
 * The inherited descriptor through which to write to @path, or -1. Opening /dev/stdout anew would
 * give a second offset into a regular file, without O_APPEND, and fails for a socket.
 */
static int find_inherited(const char *path)
{
	struct stat file, name;
	int fd = -1;

	if (stat(path, &file) || (!S_ISREG(file.st_mode) && !S_ISSOCK(file.st_mode)))
		return -1;
	/* Above 2, a descriptor may be only a lock, so it needs a link such as /dev/fd/3. */
	if (!lstat(path, &name) && S_ISLNK(name.st_mode))
		fd = find_adding_descriptor(&file);
	for (int standard = STDOUT_FILENO; fd < 0 && standard <= STDERR_FILENO; standard++)
		if (writer_flags(standard, &file) >= 0)
			fd = standard;
	return fd;
}

/* Publishing replaces the inode, so such a file is identified by its directory and its name. */
static int try_publishing(struct destination *destination)
{
	const char *path = destination->report.destination;
	char directory[PATH_MAX];
	int result = path_replace(path, NULL, 0);

	snprintf(directory, sizeof(directory), "%.*s.", (int)(text_basename(path) - path), path);
	return result ? result : stat(directory, &destination->status) ? -errno : 0;
}

static bool wants_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fd) && !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
}

/* Each report gets its own stream, so standard error gets whole tables and not single bytes. */
static int open_stream(struct destination *destination)
{
	struct report *report = &destination->report;
	int inherited = destination->standard >= 0 ? destination->standard :
						     find_inherited(report->destination);
	int fd = inherited >= 0 ? fcntl(inherited, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) :
				  path_open_output(report->destination, &destination->tentative);

	if (fd < 0)
		return inherited >= 0 ? -errno : fd;
	destination->inherited = inherited >= 0;
	report->file = fstat(fd, &destination->status) ? NULL : fdopen(fd, "w");
	if (!report->file)
		return -errno;
	report->opened = report->file;
	report->colour = wants_colour(fd);
	return 0;
}

static int refuse_path(const char *path, int code, struct error *error)
{
	if (code == -EFOREIGN_LINK)
		return error_set(
			error, -EINVAL, "give -o the file's real path, or a new name",
			"cannot write to %s: another user could have made a link in that path",
			path);
	return error_set(error, -EINVAL, "give -o a file in a directory that you can write to",
			 "cannot write to %s: %s", path, strerror(-code));
}

/* Refuses a path that would take the report somewhere else, or replace what the run needs. */
static int check_path(const struct options *options, const char *path, bool published,
		      struct error *error)
{
	int result = path_check(path, published);
	char draft[PATH_MAX];
	struct stat file;

	if (result)
		return refuse_path(path, result, error);
	/* A file that is only added to loses nothing. */
	if (!published)
		return find_inherited(path) < 0 ? inputs_protect(options, path, error) : 0;
	if (inputs_protect(options, path, error))
		return -EINVAL;
	/* Publishing cannot append: it removes any draft, and renames a new one over @path. */
	if (!stat(path, &file) && (adds_to(STDOUT_FILENO, &file) || adds_to(STDERR_FILENO, &file)))
		return error_set(error, -EINVAL, "give the metrics a file of their own",
				 "%s would be replaced, and standard output or error appends to it",
				 path);
	snprintf(draft, sizeof(draft), "%s" DRAFT_SUFFIX, path);
	return inputs_protect(options, draft, error);
}

/* The terminal at which a command was typed may show its arguments. Returns 0 or -ENOMEM. */
static int reveal_args(struct report *report, const struct target_spec *target)
{
	if (!target_omits_args(target) || !report->file || !isatty(fileno(report->file)))
		return 0;
	report->omitted_args =
		command_line_quote((const char *const *)target->words + 1, target->word_count - 1);
	return report->omitted_args ? 0 : -ENOMEM;
}

int destination_open(struct destination *destination, const struct options *options,
		     struct error *error)
{
	struct report *report = &destination->report;
	const char *path = report->destination;
	int result;

	if (destination->standard < 0 && check_path(options, path, report->ops->publish, error))
		return -EINVAL;
	result = report->ops->publish ? try_publishing(destination) : open_stream(destination);
	if (result)
		return refuse_path(path, result, error);
	if (reveal_args(report, &options->target))
		return error_no_memory(error);
	/* The shell may have sent standard output to a run that is being read. */
	return inputs_protect_saved(options, path, &destination->status, error);
}

bool destination_is_same(const struct destination *a, const struct destination *b)
{
	if (!file_is_same(&a->status, &b->status))
		return false;
	if (a->report.ops->publish)
		return !strcmp(text_basename(a->report.destination),
			       text_basename(b->report.destination));
	return S_ISREG(a->status.st_mode) || (a->standard >= 0 && b->standard >= 0);
}

int destinations_commit(const struct vec *reports, struct error *error)
{
	struct destination *destination;

	vec_for_each(destination, reports) {
		destination->tentative = false;
		if (!destination->inherited && S_ISREG(destination->status.st_mode) &&
		    ftruncate(fileno(destination->report.file), 0))
			return error_set(error, -errno, "choose another file",
					 "cannot replace %s: %s", destination->report.destination,
					 strerror(errno));
	}
	return 0;
}

bool destinations_close(struct vec *reports)
{
	struct destination *destination;
	bool closed = true;

	vec_for_each(destination, reports) {
		struct report *report = &destination->report;

		if (report->state && report->ops->release)
			report->ops->release(report->state);
		free(report->state);
		if (report->file && fclose(report->file) && !report->broken) {
			notice("cannot write to %s: %s; choose another place with -o",
			       report->destination, strerror(errno));
			closed = false;
		}
		if (destination->tentative)
			path_remove(report->destination);
		free(report->omitted_args);
	}
	vec_clear(reports, free);
	return closed;
}
