// SPDX-License-Identifier: MIT
/* What to say when the target matches nothing yet. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "target/target.h"
#include "util/text.h"

#define MAX_SUGGESTIONS 3
#define FAR UINT_MAX

/* Edits between two comms, ignoring case. Swapping two neighbours is one edit. */
static unsigned int edit_distance(const char *a, const char *b)
{
	size_t a_size = strnlen(a, COMM_SIZE - 1), b_size = strnlen(b, COMM_SIZE - 1);
	u64 cost[COMM_SIZE][COMM_SIZE];

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			u64 best = i + j;

			if (i && j)
				best = min_u64(min_u64(cost[i - 1][j], cost[i][j - 1]) + 1,
					       cost[i - 1][j - 1] +
						       (strncasecmp(&a[i - 1], &b[j - 1], 1) != 0));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = min_u64(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return (unsigned int)cost[a_size][b_size];
}

static unsigned int distance(const char *wanted, const char *comm)
{
	unsigned int edits = edit_distance(wanted, comm);
	size_t shorter = min_u64(strlen(wanted), strlen(comm));

	if (edits <= 1U + (shorter > 5) && edits < shorter)
		return edits;
	return shorter >= 3 && (strcasestr(comm, wanted) || strcasestr(wanted, comm)) ? edits : FAR;
}

/* The nearest name that @said does not hold yet. */
static const char *nearest(const struct member_rule *rule, const struct vec *entries,
			   const char *const *said, size_t said_count)
{
	const struct proc_entry *entry;
	unsigned int least = FAR;
	const char *best = NULL;

	vec_for_each(entry, entries) {
		bool skip = entry->pid == getpid();

		for (size_t i = 0; i < said_count; i++)
			skip |= !strcmp(said[i], entry->name);
		for (u32 i = 0; !skip && i < rule->name_count; i++) {
			const char *name = rule->names[i];
			unsigned int away =
				distance(*name == '/' || *name == '.' ? text_basename(name) : name,
					 entry->name);

			if (away < least) {
				least = away;
				best = entry->name;
			}
		}
	}
	return best;
}

void target_say_waiting(const struct target *target)
{
	const char *near[MAX_SUGGESTIONS];
	struct vec entries = { 0 };
	char hint[256] = "";
	size_t count = 0;
	int used = 0;

	if (target->rule.kind == TARGET_CGROUP) {
		notice("no process is in %s yet; waiting for one", target->typed);
		return;
	}
	proc_list(target->proc, &entries);
	while (count < MAX_SUGGESTIONS &&
	       (near[count] = nearest(&target->rule, &entries, near, count))) {
		used += snprintf(hint + used, sizeof(hint) - (size_t)used, "%s%s",
				 count ? ", " : " (did you mean ", near[count]);
		count++;
	}
	if (count)
		snprintf(hint + used, sizeof(hint) - (size_t)used, "?)");
	else if (!target->typed[strspn(target->typed, "0123456789,")])
		snprintf(hint, sizeof(hint), " (for a PID, use -p)");
	else if (strchr(target->typed, '/'))
		snprintf(hint, sizeof(hint), " (to run a program, put -- before it)");
	notice("no process named %s yet%s; waiting for one", target->typed, hint);
	vec_clear(&entries, free);
}
