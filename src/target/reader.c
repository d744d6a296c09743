// SPDX-License-Identifier: MIT
#include "target/reader.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/proc.h"
#include "util/file.h"
#include "util/duration.h"

/* These count only time for which the reader sleeps, so a busy or slow CPU is never a stall. */
#define LONGEST_SLEEP_MS 1000 /* in one call. Each stall that still stands halves it */
#define MOST_SLEEP_MS 5000    /* in one task */
#define CHECK_MS 25
#define STALL_REST_NS (30 * NS_PER_S)

struct reply_header {
	int result;
	size_t size;
	char notices[1024]; /* lines as notice() writes them */
};

/* The wait for one task's reply. */
struct patience {
	const struct reader *reader;
	int longest_sleep_ms;
	int sleep_ms;
	int total_sleep_ms;
	u64 cpu_ns;
};

static bool has_stalled(struct patience *patience)
{
	const struct reader *reader = patience->reader;
	u64 cpu_ns = patience->cpu_ns;
	struct proc_entry entry;
	clockid_t clock;

	if (!proc_read(reader->proc, reader->pid, WHOLE_PROCESS, &entry) && entry.state == 'R')
		return false;
	if (!clock_getcpuclockid(reader->pid, &clock))
		patience->cpu_ns = clock_ns(clock);
	patience->sleep_ms = CHECK_MS + (patience->cpu_ns == cpu_ns ? patience->sleep_ms : 0);
	patience->total_sleep_ms += CHECK_MS;
	return patience->sleep_ms >= patience->longest_sleep_ms ||
	       patience->total_sleep_ms >= MOST_SLEEP_MS;
}

/* Returns 0, -EPIPE or -ETIMEDOUT. Without @patience it waits for as long as it takes. */
static int receive(int socket, void *bytes, size_t size, struct patience *patience)
{
	for (size_t done = 0; done < size;) {
		ssize_t got;

		if (patience && poll(&(struct pollfd){ socket, POLLIN }, 1, CHECK_MS) <= 0) {
			if (has_stalled(patience))
				return -ETIMEDOUT;
			continue;
		}
		got = read(socket, (char *)bytes + done, size - done);
		if (!got || (got < 0 && errno != EINTR))
			return -EPIPE;
		done += got > 0 ? (size_t)got : 0;
	}
	return 0;
}

/* Sends a header and a body together, so that the other side wakes once. Returns 0 or -EPIPE. */
static int transmit(int socket, const void *header, size_t header_size, const void *body,
		    size_t body_size)
{
	struct iovec parts[] = { { (void *)header, header_size }, { (void *)body, body_size } };

	while (parts[0].iov_len + parts[1].iov_len) {
		ssize_t sent =
			sendmsg(socket, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
				MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return -EPIPE;
		for (struct iovec *part = parts; sent > 0 && part < parts + 2; part++) {
			size_t used = min_u64((u64)sent, part->iov_len);

			*part = (struct iovec){ (char *)part->iov_base + used,
						part->iov_len - used };
			sent -= (ssize_t)used;
		}
	}
	return 0;
}

static int run_job(int proc, const struct reader_task *task, struct reply *reply)
{
	FILE *out = open_memstream(&reply->bytes, &reply->size);
	int result = out ? task->job(proc, task->request, out) : -ENOMEM;

	if (out && ferror(out))
		result = -ENOMEM;
	return out && fclose(out) ? -ENOMEM : result;
}

static int serve_task(int proc, int socket, struct reader_task *task)
{
	struct reply_header header = { 0 };
	FILE *notices = fmemopen(header.notices, sizeof(header.notices) - 1, "w");
	void *request = malloc(task->size);
	struct reply reply = { 0 };
	int result = request ? receive(socket, request, task->size, NULL) : -ENOMEM;

	notice_redirect(notices);
	task->request = request;
	if (!result) {
		header.result = run_job(proc, task, &reply);
		header.size = reply.size;
		result = transmit(socket, &header, sizeof(header), reply.bytes, reply.size);
	}
	if (notices)
		fclose(notices);
	free(request);
	free(reply.bytes);
	return result;
}

/* A reader that is left behind must hold no BPF program, and no pipe that someone waits on. */
__attribute__((noreturn)) static void serve(int proc, int socket)
{
	struct reader_task task;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "procstat-reader");
	close_all_but(proc, socket, socket);
	while (!receive(socket, &task, sizeof(task), NULL) && !serve_task(proc, socket, &task))
		;
	_exit(0);
}

static int start(struct reader *reader)
{
	int ends[2], pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
	bool connected = !pid;

	/* With SIGCHLD ignored, the PID of a reader that has died could be reused before its
	 * kill(). */
	signal(SIGCHLD, SIG_DFL);
	if (connected)
		pid = fork();
	if (!pid)
		serve(reader->proc, ends[1]);
	if (pid < 0 && !reader->told_of_failure)
		notice("cannot start a process to read the target's files, so stacks and runtimes are not known: %s",
		       strerror(errno));
	reader->told_of_failure |= pid < 0;
	if (connected)
		close(ends[1]);
	if (connected && pid < 0)
		close(ends[0]);
	if (pid < 0)
		return -EAGAIN;
	reader->pid = pid;
	reader->socket = ends[0];
	return 0;
}

/* Returns the PID of the reader, which has yet to be reaped. */
static int kill_reader(struct reader *reader)
{
	int pid = reader->pid;

	kill(pid, SIGKILL);
	close(reader->socket);
	reader->pid = 0;
	return pid;
}

static bool still_stands(struct stall *stall)
{
	if (stall->pid && waitpid(stall->pid, NULL, WNOHANG))
		stall->pid = 0;
	return stall->pid || (stall->until && clock_ns(CLOCK_MONOTONIC) < stall->until);
}

static void repeat_notices(char *lines)
{
	for (char *line; (line = strsep(&lines, "\n"));)
		if (strchr(line, ' '))
			notice("%s", strchr(line, ' ') + 1);
}

/* Sets @job_result, and returns 0 or what went wrong with the reader. */
static int exchange(const struct reader_task *task, struct patience *patience, struct reply *reply,
		    int *job_result)
{
	int socket = patience->reader->socket;
	int result = transmit(socket, task, sizeof(*task), task->request, task->size);
	struct reply_header header = { 0 };

	if (!result)
		result = receive(socket, &header, sizeof(header), patience);
	if (result)
		return result;
	repeat_notices(header.notices);
	*job_result = header.result;
	*reply = (struct reply){ malloc(header.size + 1), header.size };
	return reply->bytes ? receive(socket, reply->bytes, reply->size, patience) : -ENOMEM;
}

static int run_in_reader(struct reader *reader, const struct reader_task *task, struct reply *reply)
{
	struct patience patience = { reader, LONGEST_SLEEP_MS };
	struct stall *unused = NULL;
	int result, job_result = 0;

	for (struct stall *stall = reader->stalls; stall < reader->stalls + MAX_STALLS; stall++) {
		if (!still_stands(stall))
			unused = stall;
		else if (stall->source == task->source)
			return -EAGAIN;
		else
			patience.longest_sleep_ms /= 2;
	}
	if (!unused || (!reader->pid && start(reader)))
		return -EAGAIN;
	result = exchange(task, &patience, reply, &job_result);
	if (!result)
		return job_result;
	if (result != -ETIMEDOUT) {
		waitpid(kill_reader(reader), NULL, 0);
		return result;
	}
	notice("reading %s has stalled; procstat goes on without it, so some stacks or runtimes are not known",
	       task->what);
	*unused = (struct stall){ task->source, kill_reader(reader),
				  clock_ns(CLOCK_MONOTONIC) + STALL_REST_NS };
	return -EAGAIN;
}

int reader_run(struct reader *reader, const struct reader_task *task, struct reply *reply)
{
	int result;

	*reply = (struct reply){ 0 };
	result = reader->in_process ? run_job(reader->proc, task, reply) :
				      run_in_reader(reader, task, reply);
	if (result < 0) {
		free(reply->bytes);
		*reply = (struct reply){ 0 };
	}
	return result;
}

/* Between tasks the reader has no file of the target's open, so it ends at once. */
void reader_stop(struct reader *reader)
{
	if (reader->pid)
		waitpid(kill_reader(reader), NULL, 0);
	for (int i = 0; i < MAX_STALLS; i++)
		still_stands(&reader->stalls[i]);
}
