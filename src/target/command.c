// SPDX-License-Identifier: MIT
#include "target/command.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <nss.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/file.h"

#ifdef STATIC_BUILD
#define USER_LIST "/etc/passwd"
#else
#define USER_LIST "`getent passwd`"
#endif

/* What the child tells its parent before it waits. */
struct readiness {
	int user_errno;
	int program_errno;
};

static const struct passwd *find_user(const char *user)
{
	const struct passwd *account;
	char *end;
	unsigned long id = strtoul(user, &end, 10);

#ifdef STATIC_BUILD
	/*
	 * Use only the files. Any other NSS source would load a module of the machine's own glibc,
	 * which could crash the glibc that is linked in.
	 */
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("initgroups", "files");
#endif
	account = getpwnam(user);
	return account || *end || end == user || id > UINT_MAX ? account : getpwuid((uid_t)id);
}

static int switch_user(const struct passwd *account)
{
	if (account->pw_uid != geteuid() && (initgroups(account->pw_name, account->pw_gid) ||
					     setgid(account->pw_gid) || setuid(account->pw_uid)))
		return errno;
	if (setenv("HOME", account->pw_dir, 1) || setenv("USER", account->pw_name, 1) ||
	    setenv("LOGNAME", account->pw_name, 1))
		return errno;
	return 0;
}

/* Fills @error for a failure to run @program, and returns the exit status that a shell would. */
static int explain(const char *program, int cause, struct error *error)
{
	error_set(error, -cause,
		  cause == ENOENT ? "check its name, its #! line and PATH" :
				    "check that it is an executable file that this user may run",
		  "cannot run %s: %s", program, strerror(cause));
	return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Returns an exit status if it does not exec. */
static int child_main(int gate, char *const *argv, const struct passwd *account)
{
	struct readiness readiness = { .user_errno = account ? switch_user(account) : 0 };
	struct error error;
	char path[PATH_MAX], go;
	int status;

	/* Look it up now, so that a mistyped command is refused before anything is attached. */
	readiness.program_errno = program_find(argv[0], getenv("PATH"), path);
	/* End of file means that procstat has given up, or died. */
	if (send(gate, &readiness, sizeof(readiness), MSG_NOSIGNAL) < 0 || read(gate, &go, 1) != 1)
		return EXIT_CANNOT_RUN;
	execvp(argv[0], argv);
	status = explain(argv[0], errno, &error);
	error_print(&error);
	return status;
}

static int await_child(struct command *command, const char *program, const char *user,
		       struct error *error)
{
	struct readiness readiness = { .program_errno = ECHILD };

	if (read(command->gate, &readiness, sizeof(readiness)) > 0 && !readiness.user_errno &&
	    !readiness.program_errno)
		return 0;
	command_close(command);
	command->ended = !readiness.user_errno;
	if (readiness.user_errno)
		return error_set(error, -EPERM, "run procstat as root", "cannot become user %s: %s",
				 user, strerror(readiness.user_errno));
	command->status = explain(program, readiness.program_errno, error);
	return -ENOEXEC;
}

int command_prepare(struct command *command, char *const *argv, const char *user,
		    struct error *error)
{
	const struct passwd *account = user ? find_user(user) : NULL;
	sighandler_t inherited;
	int ends[2], cause;

	if (user && !account)
		return error_set(error, -EINVAL, "give a name or id that " USER_LIST " lists",
				 "--user %s: no such user", user);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_set(error, -errno, "raise the limit on open files",
				 "cannot launch %s: %s", argv[0], strerror(errno));
	/* With SIGCHLD ignored the kernel would throw the child's status away. */
	inherited = signal(SIGCHLD, SIG_DFL);
	command->pid = fork();
	cause = errno;
	if (!command->pid) {
		close(ends[0]);
		signal(SIGCHLD, inherited);
		_exit(child_main(ends[1], argv, account));
	}
	close(ends[1]);
	if (command->pid < 0) {
		close(ends[0]);
		command->pid = 0;
		return error_set(error, -cause, "check the limits on processes and memory",
				 "cannot launch %s: %s", argv[0], strerror(cause));
	}
	command->argv = argv;
	command->gate = ends[0];
	return await_child(command, argv[0], user, error);
}

void command_release(struct command *command)
{
	/* If this fails the child is dead, and reaping it will tell how. */
	send(command->gate, "", 1, MSG_NOSIGNAL);
	close(command->gate);
	command->gate = -1;
}

void command_poll(struct command *command)
{
	siginfo_t end = { 0 };

	if (!command->ended &&
	    !waitid(P_PID, (id_t)command->pid, &end, WEXITED | WNOHANG | WNOWAIT) && end.si_pid) {
		command->ended = true;
		command->status =
			end.si_status + (end.si_code == CLD_EXITED ? 0 : EXIT_SIGNAL_BASE);
	}
}

void command_close(struct command *command)
{
	bool released = command->gate < 0;

	if (!command->pid)
		return;
	if (!released)
		close(command->gate);
	waitpid(command->pid, NULL, released ? WNOHANG : 0);
	command->pid = 0;
}
