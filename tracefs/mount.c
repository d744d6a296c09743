// SPDX-License-Identifier: MIT
#include "tracefs/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/machine.h"

static int open_mounted(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	int root = -ENOENT;

	while (root < 0 && mounts && (mount = getmntent(mounts))) {
		if (strcmp(mount->mnt_type, "tracefs") != 0)
			continue;
		root = open(mount->mnt_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (root >= 0 && faccessat(root, "instances", W_OK, AT_EACCESS)) {
			int cause = errno;

			close(root);
			root = -cause;
		} else if (root < 0) {
			root = -errno;
		}
	}
	if (mounts)
		endmntent(mounts);
	return root;
}

static int refuse(int mounted, int private, struct error *error)
{
	if (private == -ENODEV)
		return error_set(error, private, "use a kernel built with CONFIG_FTRACE",
				 "the kernel has no tracefs");
	if (geteuid())
		return error_set(error, -EPERM, "run it as root", "no permission to use tracefs");
	if (mounted == -ENOENT)
		return error_set(
			error, -EPERM, "mount it: mount -t tracefs none /sys/kernel/tracing",
			"tracefs is not mounted, and mounting it failed (%s)", strerror(-private));
	return error_set(error, -EPERM, "mount it writable", "tracefs cannot be written to (%s)",
			 strerror(-mounted));
}

int trace_mount(struct error *error)
{
	int mounted, root;
	char path[32];

	if (machine_locked_down())
		return error_set(error, -EPERM, "boot without lockdown=confidentiality",
				 "kernel lockdown empties tracefs");
	if (access("/proc/self/fd", F_OK))
		return error_set(error, -ENOENT, "mount it: mount -t proc none /proc",
				 "ftrace needs /proc, which is not mounted");
	mounted = open_mounted();
	root = mounted >= 0 ? mounted : machine_private_tracefs();
	if (root >= 0 && faccessat(root, "instances", W_OK, AT_EACCESS)) {
		close(root);
		root = -EPERM;
	}
	if (root < 0)
		return refuse(mounted, root, error);
	/* Left to itself the library would mount tracefs for everyone, and leave it mounted. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", root);
	tracefs_set_loglevel(TEP_LOG_NONE);
	if (tracefs_set_tracing_dir(path)) {
		close(root);
		return error_no_memory(error);
	}
	return root;
}

char *setting_read(struct tracefs_instance *instance, const char *file, char out[SETTING_SIZE])
{
	char *text = tracefs_instance_file_read(instance, file, NULL);
	size_t length;

	snprintf(out, SETTING_SIZE, "%s", text ? text : "");
	free(text);
	length = strlen(out);
	if (length && out[length - 1] == '\n')
		out[length - 1] = '\0';
	return out;
}

bool setting_is(struct tracefs_instance *instance, const char *file, const char *value)
{
	char setting[SETTING_SIZE];

	return !strcmp(setting_read(instance, file, setting), value);
}

int setting_write(struct tracefs_instance *instance, const char *file, const char *value)
{
	errno = ENOENT; /* the library leaves errno alone for some failures */
	return tracefs_instance_file_write(instance, file, value) < 0 ? -errno : 0;
}

int setting_write_number(struct tracefs_instance *instance, const char *file,
			 unsigned long long number)
{
	char text[24];

	snprintf(text, sizeof(text), "%llu", number);
	return setting_write(instance, file, text);
}

/* Appended: opening this file to replace it would remove everyone's probes. */
int dynamic_event_write(const char *command)
{
	return tracefs_instance_file_append(NULL, "dynamic_events", command) < 0 ? -errno : 0;
}

int setting_failure(const char *what, int code, struct error *error)
{
	return error_set(
		error, code,
		code == -EMFILE || code == -ENOMEM ?
			"raise the limits on open files and memory" :
			"check that this kernel's ftrace has it, and see tracefs's error_log",
		"cannot set up %s in tracefs: %s", what, strerror(-code));
}
