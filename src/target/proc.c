// SPDX-License-Identifier: MIT
#include "target/proc.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/file.h"
#include "util/text.h"
#include "util/thread.h"

#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU /* its inode number, fixed since Linux 3.8 */
#define STATUS_SIZE 16384
#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000
#define PRESENT_OR_SWAPPED (3ULL << 62)

/* The text after @label in a /proc/PID/status file, or "" if it has no such label. */
static const char *status_field(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? line + strlen(label) : "";
}

/*
 * Whether this /proc is that of procstat's own PID namespace. An outer namespace's lists more than
 * one id for procstat, and an inner one's has no "self".
 */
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

bool proc_is_pool_worker(const char *name)
{
	return !fnmatch("kworker/[u0-9]*", name, 0);
}

/*
 * /proc shows a kernel thread's name untruncated. For a pool's worker it appends the work that it
 * is doing or did last, as in kworker/0:2+events and kworker/0:2-events, and that is removed here.
 * The dash in kworker/R-nfsiod is part of the name.
 */
union comm proc_kernel_comm(const char *name)
{
	union comm comm = comm_of(name);
	size_t length = strcspn(comm.text, "-+");

	if (proc_is_pool_worker(name))
		memset(comm.text + length, 0, COMM_SIZE - length);
	return comm;
}

int proc_read(int proc, int pid, int tid, struct proc_entry *entry)
{
	/* As proc(5) numbers them. */
	enum {
		STATE = 3,
		PPID = 4,
		FLAGS = 9,
		MINOR_FAULTS = 10,
		MAJOR_FAULTS = 12,
		USER_TICKS = 14,
		SYSTEM_TICKS = 15,
		NICE = 19,
		THREADS = 20,
		START = 22,
		RSS_PAGES = 24,
		CPU = 39,
		POLICY = 41,
		ARG_START = 48,
		ARG_END = 49,
		ENV_END = 51,
		EXIT_CODE = 52
	};
	char stat[2048], *name, *end, *rest;
	u64 fields[EXIT_CODE + 1] = { 0 };
	ssize_t size = tid == WHOLE_PROCESS ?
			       file_read(proc, stat, sizeof(stat), "%d/stat", pid) :
			       file_read(proc, stat, sizeof(stat), "%d/task/%d/stat", pid, tid);
	u64 tick_ns = NS_PER_S / (u64)sysconf(_SC_CLK_TCK);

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
		.threads = (u32)fields[THREADS],
		.in_kernel = fields[FLAGS] & PF_KTHREAD,
		.state = end[2],
		.cpu = (u32)fields[CPU],
		.nice = (int)fields[NICE],
		.policy = (u32)fields[POLICY],
		.rss_bytes = fields[RSS_PAGES] * (u64)getpagesize(),
		.birth = fields[START],
		.wait_status = (int)fields[EXIT_CODE],
		.usage = { .user_ns = fields[USER_TICKS] * tick_ns,
			   .system_ns = fields[SYSTEM_TICKS] * tick_ns,
			   .minor_faults = fields[MINOR_FAULTS],
			   .major_faults = fields[MAJOR_FAULTS] },
		.args_start = fields[ARG_START],
		.args_end = fields[ARG_END],
		.environment_end = fields[ENV_END],
	};
	snprintf(entry->name, sizeof(entry->name), "%.*s", (int)(end - name - 1), name + 1);
	entry->comm = entry->in_kernel ? proc_kernel_comm(entry->name) : comm_of(entry->name);
	return 0;
}

int proc_tgid(int proc, int tid)
{
	char status[1024];
	ssize_t size = file_read(proc, status, sizeof(status), "%d/status", tid);

	return size < 0 ? (int)size : (int)strtol(status_field(status, "\nTgid:"), NULL, 10);
}

size_t proc_count(int proc)
{
	DIR *dir = dir_open(proc, ".");
	size_t count = 0;

	while (dir && dir_next_number(dir))
		count++;
	if (dir)
		closedir(dir);
	return count;
}

int proc_list(int proc, struct vec *entries)
{
	DIR *dir = dir_open(proc, ".");
	int pid, result = 0;

	if (!dir)
		return -errno;
	while (!result && (pid = dir_next_number(dir))) {
		struct proc_entry entry;
		int failure = proc_read(proc, pid, pid, &entry);

		/* Other failures mean that it has gone, or is hidden from this user. */
		if (failure == -EMFILE || failure == -ENFILE || failure == -ENOMEM)
			result = failure;
		else if (!failure && entry.alive)
			result = vec_push_copy(entries, &entry, sizeof(entry));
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

static bool is_in_memory(int pagemap, u64 page)
{
	u64 entry = 0;

	return pread(pagemap, &entry, sizeof(entry), (off_t)(page * sizeof(entry))) > 0 &&
	       entry & PRESENT_OR_SWAPPED;
}

/*
 * How many of the @size bytes at @address come before the first page that is neither present nor
 * swapped, and so might have to be read from a file.
 */
static size_t bytes_in_memory(int proc, int pid, u64 address, size_t size)
{
	FILE *pagemap = file_open(proc, "%d/pagemap", pid);
	u64 page_size = (u64)getpagesize(), page = address / page_size;

	if (!pagemap) /* the kernel has none, or this user is not shown it */
		return size;
	while (page * page_size < address + size && is_in_memory(fileno(pagemap), page))
		page++;
	fclose(pagemap);
	return min_u64(size, sat_sub(page * page_size, address));
}

struct memory_read {
	int proc;
	int pid;
	u64 address;
	size_t size; /* what is wanted, and then what was read */
	char bytes[];
};

static void read_memory(void *job)
{
	struct memory_read *self = job;
	size_t size = bytes_in_memory(self->proc, self->pid, self->address, self->size);
	FILE *memory = file_open(self->proc, "%d/mem", self->pid);
	ssize_t got = memory ? pread(fileno(memory), self->bytes, size, (off_t)self->address) : 0;

	if (memory)
		fclose(memory);
	self->size = got > 0 ? (size_t)got : 0;
}

size_t proc_read_memory(int proc, int pid, u64 address, void *out, size_t size)
{
	struct memory_read *job = malloc(sizeof(*job) + size);

	if (!job)
		return 0;
	*job = (struct memory_read){ proc, pid, address, size };
	if (!thread_run_within(read_memory, job, free, MMAP_LOCK_PATIENCE_MS))
		return 0;
	size = job->size;
	memcpy(out, job->bytes, size);
	free(job);
	return size;
}

size_t proc_read_args(int proc, const struct proc_entry *entry, char *out, size_t size)
{
	size_t wanted = min_u64(sat_sub(entry->args_end, entry->args_start), size - 1);
	size_t in_memory = bytes_in_memory(proc, entry->pid, entry->args_start, wanted);
	/*
	 * If the addresses are hidden, procstat is unprivileged and holds nothing that a blocked
	 * read could keep in use, so the check is skipped.
	 */
	ssize_t got = file_read(proc, out, entry->args_end ? in_memory + 1 : size, "%d/cmdline",
				entry->pid);

	return got > 0 ? (size_t)got : 0;
}

bool proc_runs_file(int proc, int pid, const char *name)
{
	struct proc_entry entry;
	char text[PATH_MAX];
	size_t size;

	if (proc_read(proc, pid, pid, &entry))
		return false;
	/* The kernel stores the path that was given to exec just after the environment. */
	text[proc_read_memory(proc, pid, entry.environment_end, text, sizeof(text) - 1)] = '\0';
	if (*text)
		return !strcmp(text_basename(text), name);
	/*
	 * If its memory cannot be read, use the arguments. A script's path is among the first
	 * three, after its interpreter and at most one option.
	 */
	size = proc_read_args(proc, &entry, text, sizeof(text));
	for (size_t at = 0, word = 0; at < size && word < 3; word++) {
		if (!strncmp(text_basename(text + at), name, COMM_SIZE - 1))
			return !strcmp(text_basename(text + at), name);
		at += strlen(text + at) + 1;
	}
	return false;
}
