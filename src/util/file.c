// SPDX-License-Identifier: MIT
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

PRINTF_LIKE(2, 0) static int open_formatted(int dir, const char *format, va_list args)
{
	char path[PATH_MAX];

	vsnprintf(path, sizeof(path), format, args);
	return openat(dir, path, O_RDONLY | O_CLOEXEC);
}

ssize_t file_read(int dir, char *out, size_t size, const char *path, ...)
{
	ssize_t used = 0, got = 1;
	va_list args;
	int fd;

	out[0] = '\0';
	va_start(args, path);
	fd = open_formatted(dir, path, args);
	va_end(args);
	if (fd < 0)
		return -errno;
	while (got > 0 && (size_t)used < size - 1) {
		got = read(fd, out + used, size - 1 - (size_t)used);
		used += got > 0 ? got : 0;
	}
	out[used] = '\0';
	if (got < 0)
		used = -errno;
	close(fd);
	return used;
}

FILE *file_open(int dir, const char *path, ...)
{
	va_list args;
	FILE *file;
	int fd;

	va_start(args, path);
	fd = open_formatted(dir, path, args);
	va_end(args);
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file && fd >= 0)
		close(fd);
	return file;
}

DIR *dir_open(int dir, const char *path, ...)
{
	va_list args;
	DIR *listing;
	int fd;

	va_start(args, path);
	fd = open_formatted(dir, path, args);
	va_end(args);
	listing = fd < 0 ? NULL : fdopendir(fd);
	if (!listing && fd >= 0)
		close(fd);
	return listing;
}

/* This uses syscall(), because glibc has wrappers for these calls only from 2.36 on. */
int mount_detached(const char *type)
{
	int context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC), root = -1;

	if (context < 0)
		return -errno;
	if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	if (root < 0)
		root = -errno;
	close(context);
	return root;
}

int dir_next_number(DIR *dir)
{
	const struct dirent *entry;

	while ((entry = readdir(dir))) {
		char *end;
		long number = strtol(entry->d_name, &end, 10);

		if (!*end && number > 0)
			return (int)number;
	}
	return 0;
}

static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

int program_find(const char *program, const char *dirs, char path[PATH_MAX])
{
	int verdict = ENOENT;

	if (!*program || strchr(program, '/')) {
		snprintf(path, PATH_MAX, "%s", program);
		return check_program(program);
	}
	for (dirs = dirs ? dirs : "/bin:/usr/bin";; dirs++) {
		int length = (int)strcspn(dirs, ":"), error;

		snprintf(path, PATH_MAX, "%.*s%s%s", length, dirs, length ? "/" : "", program);
		error = check_program(path);
		if (!error)
			return 0;
		if (error == EACCES && !access(path, F_OK))
			verdict = EACCES;
		dirs += length;
		if (!*dirs)
			return verdict;
	}
}

void files_allow_more(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

int files_spare(int wanted, struct error *error)
{
	int fds[MANY_FILES], count = 0, cause;

	while (count < wanted && (fds[count] = dup(STDERR_FILENO)) >= 0)
		count++;
	cause = count < wanted ? errno : 0;
	while (count)
		close(fds[--count]);
	return cause ? error_set(error, -cause, "raise the limit with ulimit -n",
				 "too many open files") :
		       0;
}

void close_all_but(int first, int second, int third)
{
	int highest = first > second ? first : second;

	highest = third > highest ? third : highest;
	for (int fd = 0; fd < highest; fd++)
		if (fd != first && fd != second && fd != third)
			close(fd);
	closefrom(highest + 1);
}
