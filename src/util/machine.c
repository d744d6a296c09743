// SPDX-License-Identifier: MIT
#include "util/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/file.h"

#define FIRST_TIME_NAMESPACE 0xeffffffaU /* its inode number */

int machine_function_hooks(struct error *error)
{
	char value[8];

	if (file_read(AT_FDCWD, value, sizeof(value), "/proc/sys/kernel/ftrace_enabled") > 0 &&
	    *value == '0')
		return error_set(error, -ENODEV, "sysctl kernel.ftrace_enabled=1",
				 "ftrace is switched off");
	return 0;
}

static const char *read_clock_device(char *name, size_t size)
{
	file_read(AT_FDCWD, name, size,
		  "/sys/devices/system/clockevents/clockevent0/current_device");
	name[strcspn(name, "\n")] = '\0';
	return name;
}

int machine_kprobes(const char *remedy, struct error *error)
{
	if (access("/sys/bus/event_source/devices/kprobe", F_OK))
		return error_set(error, -ENOENT, remedy, "the kernel has no kprobes");
	if (machine_locked_down())
		return error_set(error, -EPERM, remedy, "kernel lockdown forbids kprobes");
	return machine_function_hooks(error);
}

int machine_local_timer(struct error *error)
{
	char name[64];

	/* Without /sys there is no telling, and the local APIC is by far the likeliest. */
	if (*read_clock_device(name, sizeof(name)) && strncmp(name, "lapic", 5) != 0)
		return error_set(error, -ENODEV, OTHER_SOURCE,
				 "the timer here is %s, not the local APIC", name);
	return 0;
}

int machine_timer_irq(struct error *error)
{
	char name[64], *line = NULL;
	const char *device = read_clock_device(name, sizeof(name));
	const char *handler = !strcmp(device, "arch_sys_timer")			? " arch_timer\n" :
			      !strcmp(device, "hpet") || !strcmp(device, "pit") ? " timer\n" :
										  NULL;
	FILE *interrupts = handler ? file_open(AT_FDCWD, "/proc/interrupts") : NULL;
	size_t size = 0;
	int irq = -1;

	while (irq < 0 && interrupts && getline(&line, &size, interrupts) > 0)
		if (strstr(line, handler))
			irq = (int)strtol(line, NULL, 10);
	free(line);
	if (interrupts)
		fclose(interrupts);
	if (irq < 0)
		return error_set(error, -ENODEV, OTHER_SOURCE,
				 "the timer here (%s) has no IRQ handler",
				 *device ? device : "unknown");
	return irq;
}

unsigned int machine_possible_cpus(void)
{
	char list[256];
	ssize_t last = file_read(AT_FDCWD, list, sizeof(list), "/sys/devices/system/cpu/possible");

	if (last <= 0)
		return (unsigned int)sysconf(_SC_NPROCESSORS_CONF);
	while (last && !strchr(",-", list[last - 1]))
		last--;
	return (unsigned int)strtoul(list + last, NULL, 10) + 1;
}

unsigned long long machine_clock_offset(void)
{
	char offsets[128], *rest;
	long long seconds;
	struct stat own;

	/*
	 * timens_offsets describes the namespace for this process's children. Before Linux 6.2 an
	 * exec does not enter that one, so first check that procstat is in a time namespace itself.
	 */
	if (stat("/proc/self/ns/time", &own) || own.st_ino == FIRST_TIME_NAMESPACE)
		return 0;
	/* Its first line is "monotonic SECONDS NANOSECONDS". */
	file_read(AT_FDCWD, offsets, sizeof(offsets), "/proc/self/timens_offsets");
	seconds = strtoll(offsets + strcspn(offsets, " "), &rest, 10);
	return (unsigned long long)seconds * NS_PER_S + strtoull(rest, NULL, 10);
}

unsigned long long machine_tick_ns(void)
{
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (unsigned long long)tick.tv_nsec;
}

bool machine_has_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool machine_locked_down(void)
{
	char text[4096];
	ssize_t size = file_read(AT_FDCWD, text, sizeof(text), "/sys/kernel/security/lockdown");
	int security = size > 0 ? -1 : mount_detached("securityfs");

	if (security >= 0) {
		size = file_read(security, text, sizeof(text), "lockdown");
		close(security);
	}
	if (size > 0)
		return strstr(text, "[confidentiality]");
	file_read(AT_FDCWD, text, sizeof(text), "/proc/cmdline");
	return strstr(text, "lockdown=confidentiality");
}

int machine_private_tracefs(void)
{
	/* Lockdown empties tracefs, and unmounting an empty one crashes Linux 6.12. */
	return machine_locked_down() ? -EPERM : mount_detached("tracefs");
}

#ifdef __x86_64__

#define CALL_URETPROBE 335
#define FIRST_RELEASE "6.11"

/* The kernel sends SIGILL to a process that makes the call from anywhere but a return probe. */
static void on_illegal_call(int signal)
{
}

static bool call_fails_with(int error)
{
	return syscall(CALL_URETPROBE) < 0 && errno == error;
}

/* Run this in a child process, because a seccomp filter cannot be removed. */
static bool filter_sees_call(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	struct utsname system;

	signal(SIGILL, on_illegal_call);
	uname(&system);
	/* Either the kernel has no such call, or a filter that procstat runs under has answered. */
	if (call_fails_with(ENOSYS))
		return prctl(PR_GET_SECCOMP) > 0 && strverscmp(system.release, FIRST_RELEASE) > 0;
	if (seccomp_rule_add_exact(filter, SCMP_ACT_ERRNO(EDOM), CALL_URETPROBE, 0) ||
	    seccomp_load(filter))
		return true;
	return call_fails_with(EDOM);
}

bool machine_uretprobe_hits_seccomp(void)
{
	static int status = -1;
	pid_t child;

	if (status >= 0)
		return status;
	/* A fork with no exit signal, so the child's status is kept even if SIGCHLD is ignored. */
	child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (!child)
		_exit(filter_sees_call());
	if (child > 0)
		waitpid(child, &status, __WALL);
	return status;
}

#else

bool machine_uretprobe_hits_seccomp(void)
{
	return false;
}

#endif
