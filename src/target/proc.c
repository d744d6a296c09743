// SPDX-License-Identifier: MIT
#include "target/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU /* its inode number, fixed since Linux 3.8 */
#define STATUS_SIZE 16384
#define PF_EXITING 0x4

/* A status file's line, after its label. */
static const char *status_field(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? line + strlen(label) : "";
}

/* An outer namespace's /proc lists two ids for procstat, and an inner one's has no "self". */
static bool shows_own_namespace(int proc)
{
	char status[STATUS_SIZE];
	const char *ids;

	if (file_read(proc, status, sizeof(status), "self/status") < 0)
		return false;
	ids = status_field(status, "\nNSpid:\t");
	return ids[strcspn(ids, "\t\n")] != '\t';
}

int proc_open(struct error *error)
{
	int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (proc >= 0 && shows_own_namespace(proc))
		return proc;
	if (proc >= 0)
		close(proc);
	proc = mount_detached("proc");
	if (proc < 0)
		return error_set(error, proc, "mount it: mount -t proc proc /proc",
				 "/proc does not show this PID namespace's processes");
	return proc;
}

bool proc_nested(int proc)
{
	struct stat namespace;

	return !fstatat(proc, "self/ns/pid", &namespace, 0) &&
	       namespace.st_ino != INITIAL_PID_NAMESPACE;
}

int proc_read(int proc, int pid, int tid, struct proc_entry *entry)
{
	/* As proc(5) numbers them. */
	enum {
		STATE = 3,
		PPID = 4,
		FLAGS = 9,
		THREADS = 20,
		START = 22,
		CPU = 39,
		EXIT_CODE = 52
	};
	char stat[2048], *name, *end, *rest;
	u64 fields[EXIT_CODE + 1] = { 0 };
	ssize_t size = file_read(proc, stat, sizeof(stat), "%d/task/%d/stat", pid, tid);

	if (size < 0)
		return (int)size;
	/* The name may hold any byte, brackets too. */
	name = strchr(stat, '(');
	end = strrchr(stat, ')');
	if (!name || !end || end < name || strlen(end) < 3)
		return -EPROTO;
	rest = end + 3;
	for (int field = STATE + 1; field <= EXIT_CODE; field++)
		fields[field] = strtoull(rest, &rest, 10);
	*entry = (struct proc_entry){
		.pid = tid,
		.ppid = (int)fields[PPID],
		.alive = !strchr("ZX", end[2]) || (pid == tid && fields[THREADS] > 1),
		.exiting = fields[FLAGS] & PF_EXITING,
		.state = end[2],
		.cpu = (u32)fields[CPU],
		.birth = fields[START],
		.wait_status = (int)fields[EXIT_CODE],
	};
	snprintf(entry->name, sizeof(entry->name), "%.*s", (int)(end - name - 1), name + 1);
	return 0;
}

int proc_tgid(int proc, int tid)
{
	char status[1024];
	ssize_t size = file_read(proc, status, sizeof(status), "%d/status", tid);

	return size < 0 ? (int)size : (int)strtol(status_field(status, "\nTgid:"), NULL, 10);
}

int proc_list(int proc, struct vec *entries)
{
	DIR *dir = dir_open(proc, ".");
	int pid, result = 0;

	if (!dir)
		return -errno;
	while (!result && (pid = dir_next_number(dir))) {
		struct proc_entry entry, *copy;
		int failure = proc_read(proc, pid, pid, &entry);

		/* Other failures mean that it has gone, or is hidden from this user. */
		if (failure == -EMFILE || failure == -ENFILE || failure == -ENOMEM)
			result = failure;
		if (failure || !entry.alive)
			continue;
		copy = vec_push_new(entries, sizeof(*copy));
		if (copy)
			*copy = entry;
		else
			result = -ENOMEM;
	}
	closedir(dir);
	return result;
}

bool proc_may_inspect(int proc, int pid)
{
	char status[1024], *ids;

	if (!geteuid())
		return true;
	file_read(proc, status, sizeof(status), "%d/status", pid);
	return strtoul(status_field(status, "\nUid:"), &ids, 10) == geteuid() &&
	       strtoul(ids, NULL, 10) == geteuid();
}

/* The path that the process was started from, which the kernel leaves past its environment. */
static bool read_started_path(int proc, int pid, char path[PATH_MAX])
{
	char stat[2048], *field;
	ssize_t size = -1;
	FILE *memory;

	file_read(proc, stat, sizeof(stat), "%d/stat", pid);
	field = strrchr(stat, ')');
	for (int number = 2; field && number < 51; number++) /* to env_end */
		field = strchr(field + 1, ' ');
	memory = field ? file_open(proc, "%d/mem", pid) : NULL;
	if (!memory)
		return false;
	size = pread(fileno(memory), path, PATH_MAX - 1, (off_t)strtoull(field, NULL, 10));
	fclose(memory);
	path[size > 0 ? size : 0] = '\0';
	return *path;
}

bool proc_runs_file(int proc, int pid, const char *name)
{
	char text[PATH_MAX];
	ssize_t size;

	if (read_started_path(proc, pid, text))
		return !strcmp(text_basename(text), name);
	/* Without the right to read its memory: a script follows its interpreter and one option. */
	size = file_read(proc, text, sizeof(text), "%d/cmdline", pid);
	for (ssize_t at = 0, word = 0; at < size && word < 3; word++) {
		if (!strncmp(text_basename(text + at), name, COMM_SIZE - 1))
			return !strcmp(text_basename(text + at), name);
		at += (ssize_t)strlen(text + at) + 1;
	}
	return false;
}
