// SPDX-License-Identifier: MIT
#include "stats/call_class.h"

#include <stdio.h>
#include <string.h>

#include "stats/syscall_name.h"
#include "util/text.h"
#include "util/util.h"

/* Each name has a space on both sides. Some exist only in 32-bit ABIs. */
static const char *const members[] = {
	[CLASS_FUTEX] = " futex futex_time64 ",
	/* The newer futex calls are here, because their arguments do not show a mutex. */
	[CLASS_SEMAPHORE] = " semop semtimedop semtimedop_time64 futex_wait futex_waitv ",
	[CLASS_POLL] = " poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 accept "
		       "accept4 io_getevents io_pgetevents io_pgetevents_time64 ",
	[CLASS_EVENT_LOOP] = " epoll_wait epoll_pwait epoll_pwait2 io_uring_enter ",
	/* The kernel goes on with a timed wait in restart_syscall after the thread was stopped. */
	[CLASS_TIMER] = " nanosleep clock_nanosleep clock_nanosleep_time64 restart_syscall pause "
			"sigsuspend rt_sigsuspend rt_sigtimedwait rt_sigtimedwait_time64 ",
	[CLASS_CHILD] = " wait4 waitid waitpid vfork clone clone3 ",
	[CLASS_OPEN] = " open openat openat2 creat close io_submit ",
	[CLASS_PATH] = " stat stat64 lstat lstat64 newfstatat fstatat64 "
		       "statx statfs statfs64 access faccessat faccessat2 readlink readlinkat "
		       "unlink unlinkat rename renameat renameat2 link linkat symlink symlinkat "
		       "mkdir mkdirat rmdir truncate truncate64 chmod fchmodat chown fchownat "
		       "utimensat getxattr lgetxattr setxattr sync msync ",
	[CLASS_QUEUE_READ] = " msgrcv mq_timedreceive mq_timedreceive_time64 ",
	[CLASS_QUEUE_WRITE] = " msgsnd mq_timedsend mq_timedsend_time64 ",
	[CLASS_READ] = " read readv pread64 preadv preadv2 recv recvfrom recvmsg recvmmsg "
		       "recvmmsg_time64 splice tee ",
	[CLASS_WRITE] = " write writev pwrite64 pwritev pwritev2 send sendto sendmsg sendmmsg "
			"sendfile sendfile64 vmsplice connect ",
	[CLASS_FILE] = " fsync fdatasync syncfs sync_file_range sync_file_range2 fallocate "
		       "ftruncate ftruncate64 fstat fstat64 getdents getdents64 readahead "
		       "fadvise64 copy_file_range lseek fchmod fchown ",
	[CLASS_FILE_LOCK] = " flock fcntl fcntl64 ",
};

static enum call_class class_of(enum syscall_abi abi, u32 number)
{
	struct syscall_name call = syscall_name(subject_of(SUBJECT_SYSCALL + abi, number, 0));
	char word[sizeof(call.name) + 2];

	snprintf(word, sizeof(word), " %s ", call.name);
	for (size_t class = CLASS_OTHER + 1; class < ARRAY_SIZE(members); class ++)
		if (strstr(members[class], word))
			return class;
	return CLASS_OTHER;
}

const struct call_classes *call_classes(void)
{
	static struct call_classes classes;
	static bool filled;

	for (u32 number = 0; !filled && number < CLASSED_CALLS; number++) {
		classes.of[0][number] = class_of(OWN_ABI, number);
		classes.of[1][number] = class_of(OTHER_ABI, number);
	}
	filled = true;
	return &classes;
}

const char *sleep_reason_name(enum sleep_reason reason)
{
	static const char *const names[SLEEP_REASONS] = {
		[SLEEP_LOCK] = "lock",	   [SLEEP_DISK] = "disk",	[SLEEP_FAULT] = "fault",
		[SLEEP_POLL] = "poll",	   [SLEEP_IO] = "io",		[SLEEP_TIMER] = "timer",
		[SLEEP_CHILD] = "child",   [SLEEP_STOPPED] = "stopped", [SLEEP_OTHER] = "other",
		[SLEEP_MEMORY] = "memory",
	};

	return names[reason];
}

bool call_sleeps_idly(const char *name)
{
	for (enum call_class class = CLASS_FUTEX; class <= CLASS_CHILD; class ++)
		if (text_lists(members[class] + 1, name, strlen(name)))
			return true;
	return false;
}

bool call_awaits_clients(const char *name)
{
	return text_starts(name, "accept") || text_starts(name, "epoll_");
}
