// SPDX-License-Identifier: MIT
#include "reports/live/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "reports/live/relay.h"

#define STANDARD_FILES 3
#define ESCAPE_MS 50 /* after this long, Esc is not the start of another key */
#define USE_A_TERMINAL "run it in one (with ssh, add -t), or leave out --live"

static const int screen_signals[] = { SIGWINCH, SIGTSTP, SIGCONT };

static struct {
	struct relay relay;
	int real[STANDARD_FILES]; /* the descriptors that were redirected, or 0 */
	int wake[2];		  /* a pipe of signal numbers, in which 0 asks only for drawing */
	FILE *in, *out;
	SCREEN *screen;
	struct termios modes;
	char farewell[256]; /* leaves the screen as endwin() does */
	sigset_t caught;
} tty;

static int check_type(struct error *error)
{
	const char *type = getenv("TERM");
	int unused;
	bool known = setupterm(NULL, STDOUT_FILENO, &unused) == OK, moves = known && cursor_address;

	if (known)
		del_curterm(cur_term);
	if (moves)
		return 0;
	return error_set(error, -EINVAL, "set TERM to one that this machine knows, such as xterm",
			 "--live cannot draw on a terminal of the type \"%s\"", type ? type : "");
}

static int redirect(int fd, int to)
{
	if (!isatty(fd))
		return 0;
	tty.real[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_FILES);
	return tty.real[fd] < 0 || dup2(to, fd) < 0 ? -1 : 0;
}

int terminal_claim(struct error *error)
{
	int null, result;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error_set(error, -EINVAL, USE_A_TERMINAL,
				 "--live needs a terminal, and standard %s is not one",
				 isatty(STDOUT_FILENO) ? "input" : "output");
	if (check_type(error))
		return -EINVAL;
	null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	result = null < 0 ? -errno : relay_start(&tty.relay, STDOUT_FILENO);
	if (!result &&
	    (pipe2(tty.wake, O_CLOEXEC | O_NONBLOCK) || redirect(STDIN_FILENO, null) ||
	     redirect(STDOUT_FILENO, tty.relay.input) || redirect(STDERR_FILENO, tty.relay.input)))
		result = -errno;
	if (null >= 0)
		close(null);
	if (tty.relay.control)
		close(tty.relay.input);
	return result ? error_set(error, result, "raise the limit on open files",
				  "cannot take over the terminal: %s", strerror(-result)) :
			0;
}

static void pass_on(int signal)
{
	int saved = errno;

	/* If the pipe is full, the screen has been woken already. */
	(void)!write(tty.wake[1], &(char){ (char)signal }, 1);
	errno = saved;
}

void terminal_wake(void)
{
	pass_on(0);
}

/* endwin() is not safe in a handler. */
static void leave_and_die(int number)
{
	tcsetattr(tty.real[STDOUT_FILENO], TCSANOW, &tty.modes);
	(void)!write(tty.real[STDOUT_FILENO], tty.farewell, strlen(tty.farewell));
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_if_default(int number, void (*handler)(int))
{
	struct sigaction old;

	if (!sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL &&
	    !sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART },
		       NULL))
		sigaddset(&tty.caught, number);
}

/* A live run blocks the signals that end it, and then closes the screen in the usual way. */
static void catch_signals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(screen_signals); i++)
		catch_if_default(screen_signals[i], pass_on);
	for (int number = 1; number < NSIG; number++)
		if (number != SIGCHLD && number != SIGURG && number != SIGTTIN && number != SIGTTOU)
			catch_if_default(number, leave_and_die);
}

/* The locale that a terminal's user has named need not be installed on this machine. */
static bool is_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *locale = getenv(variables[i]);

		if (locale && *locale)
			return (strcasestr(locale, "utf-8") || strcasestr(locale, "utf8")) &&
			       MB_CUR_MAX > 1;
	}
	return false;
}

static const char *or_none(const char *capability)
{
	return capability && !strstr(capability, "$<") ? capability : ""; /* that is a delay */
}

int terminal_enter(struct terminal_style *style)
{
	const char *no_colour = getenv("NO_COLOR");

	tcgetattr(tty.real[STDOUT_FILENO], &tty.modes);
	catch_signals(); /* first, or ncurses would install handlers of its own */
	tty.in = fdopen(fcntl(tty.real[STDIN_FILENO], F_DUPFD_CLOEXEC, STANDARD_FILES), "r");
	tty.out = fdopen(fcntl(tty.real[STDOUT_FILENO], F_DUPFD_CLOEXEC, STANDARD_FILES), "w");
	tty.screen = tty.in && tty.out ? newterm(NULL, tty.out, tty.in) : NULL;
	if (!tty.screen)
		return -ENOMEM;
	snprintf(tty.farewell, sizeof(tty.farewell), "%s%s%s%s", or_none(exit_attribute_mode),
		 or_none(cursor_normal), or_none(keypad_local), or_none(exit_ca_mode));
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_MS);
	curs_set(0);
	style->utf8 = is_utf8();
	style->colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK;
	if (style->colour)
		use_default_colors();
	return 0;
}

static void suspend(void)
{
	struct sigaction own;
	sigset_t stop, before;

	endwin();
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &own);
	/* Setting the modes from the background must stop procstat too, and not succeed. */
	sigaddset(&stop, SIGTTOU);
	pthread_sigmask(SIG_UNBLOCK, &stop, &before);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &own, NULL);
	reset_prog_mode();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void take_signals(void)
{
	struct winsize size;
	char number;

	while (read(tty.wake[0], &number, 1) == 1) {
		if (number == SIGTSTP)
			suspend();
		if (number && !ioctl(fileno(tty.out), TIOCGWINSZ, &size) && size.ws_row)
			resize_term(size.ws_row, size.ws_col);
		if (number)
			clearok(curscr, true);
	}
}

int terminal_await(void)
{
	struct pollfd fds[] = { { fileno(tty.in), POLLIN }, { tty.wake[0], POLLIN } };
	int key;

	refresh();
	key = getch();
	if (key != ERR)
		return key;
	poll(fds, ARRAY_SIZE(fds), -1);
	take_signals();
	return fds[0].revents & (POLLHUP | POLLERR) ? KEY_HANGUP : getch();
}

void terminal_release(void)
{
	if (tty.screen) {
		endwin();
		delscreen(tty.screen);
	}
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&tty.caught, number) == 1)
			signal(number, SIG_DFL);
	for (int fd = 0; fd < STANDARD_FILES; fd++) {
		if (tty.real[fd] <= 0)
			continue;
		dup2(tty.real[fd], fd);
		close(tty.real[fd]);
	}
	relay_release(&tty.relay);
	for (FILE *const *file = (FILE *[]){ tty.in, tty.out, NULL }; *file; file++)
		fclose(*file);
	for (size_t i = 0; i < ARRAY_SIZE(tty.wake) && tty.wake[i]; i++)
		close(tty.wake[i]);
	memset(&tty, 0, sizeof(tty));
}
