// SPDX-License-Identifier: MIT
/* What to say when the target matches nothing yet. */
#include <string.h>
#include <unistd.h>

#include "target/target.h"
#include "util/near.h"
#include "util/text.h"

static void find_near(const struct target *target, struct near_names *near)
{
	const struct proc_entry *entry;
	struct vec entries = { 0 };

	proc_list(target->proc, &entries);
	for (u32 i = 0; i < target->rule.name_count; i++) {
		const char *name = target->rule.names[i];
		union comm wanted =
			comm_of(*name == '/' || *name == '.' ? text_basename(name) : name);

		near->wanted = wanted.text;
		vec_for_each(entry, &entries) {
			if (entry->pid != getpid())
				near_offer(near, entry->name);
		}
	}
	near->wanted = NULL;
	vec_clear(&entries, free);
}

void target_say_waiting(const struct target *target)
{
	struct near_names near = { 0 };
	char text[NEAR_TEXT_SIZE];
	const char *hint;

	if (target->rule.kind == TARGET_CGROUP) {
		notice("no process is in %s yet; waiting for one", target->typed);
		return;
	}
	find_near(target, &near);
	hint = near_text(&near, text);
	if (!near.count && !target->typed[strspn(target->typed, "0123456789,")])
		hint = " (for a PID, use -p)";
	else if (!near.count && strchr(target->typed, '/'))
		hint = " (to run a program, put -- before it)";
	notice("no process named %s yet%s; waiting for one", target->typed, hint);
}
