// SPDX-License-Identifier: MIT
#include "tracefs/session.h"

#include <string.h>
#include <unistd.h>

#include "target/proc.h"
#include "tracefs/cleanup.h"
#include "tracefs/watchdog.h"

int session_open(struct session *session, int proc, struct error *error)
{
	struct proc_entry self;
	int result;

	*session = (struct session){ .proc = proc, .top_lock = -1, .lifeline = -1 };
	session->root = trace_mount(error);
	if (session->root < 0)
		return session->root;
	result = proc_read(proc, getpid(), getpid(), &self);
	if (!result) {
		snprintf(session->name, sizeof(session->name), SESSION_PREFIX "%d_%llu", self.pid,
			 self.birth);
		session_clean_up(session, false);
		result = watchdog_start(session);
	}
	if (result)
		return error_set(error, result, "check the limits on processes and open files",
				 "cannot start the watchdog for tracefs: %s", strerror(-result));
	return 0;
}

void session_close(struct session *session)
{
	struct tracefs_instance *instance;
	bool clean;

	vec_for_each(instance, &session->instances)
		tracefs_instance_free(instance);
	vec_clear(&session->instances, NULL);
	clean = !session->watchdog || session_clean_up(session, true);
	if (session->top_lock >= 0)
		close(session->top_lock);
	if (!watchdog_stop(session, clean))
		notice("could not remove %s from tracefs; close what has it open, and the next run will",
		       session->name);
	if (session->root >= 0)
		close(session->root);
}
