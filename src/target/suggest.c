// SPDX-License-Identifier: MIT
/* What to say when the target matches nothing yet. */
#include <string.h>
#include <unistd.h>

#include "target/script.h"
#include "target/target.h"
#include "util/duration.h"
#include "util/file.h"
#include "util/near.h"
#include "util/text.h"

#define MAX_OFFERS 8
#define ARGS_SIZE 131072 /* a class path can be long, and the jar comes after it */
#define HINT_SIZE 512
/* A time limit, because the run has begun and its source is not read during the search. */
#define THREAD_SEARCH_NS (200 * NS_PER_MS)

/* Processes that the user may have meant, though they have another name. */
struct offers {
	size_t count; /* can be more than are listed */
	char titles[MAX_OFFERS * (COMM_SIZE + 16)];
	char pids[MAX_OFFERS * 12];
};

static void offer(struct offers *offers, const char *title, int pid)
{
	size_t titles = strlen(offers->titles), pids = strlen(offers->pids);

	if (offers->count++ >= MAX_OFFERS)
		return;
	snprintf(offers->titles + titles, sizeof(offers->titles) - titles, "%s%s[%d]",
		 titles ? ", " : "", title, pid);
	snprintf(offers->pids + pids, sizeof(offers->pids) - pids, "%s%d", pids ? "," : "", pid);
}

/* Writes the hint that lists @offers. Returns false, and writes nothing, if there are none. */
static bool write_offers(const struct offers *offers, const char *what, const char *options,
			 char hint[HINT_SIZE])
{
	char more[32] = "";

	if (!offers->count)
		return false;
	if (offers->count > MAX_OFFERS)
		snprintf(more, sizeof(more), " and %zu more", offers->count - MAX_OFFERS);
	snprintf(hint, HINT_SIZE, " (%s of that name runs in %s%s: use -p %s%s)", what,
		 offers->titles, more, offers->pids, options);
	return true;
}

static bool names_script(const struct member_rule *rule, const char *script)
{
	for (u32 i = 0; script && i < rule->name_count; i++)
		if (script_is_called(script, text_basename(rule->names[i])))
			return true;
	return false;
}

/* Arguments can hold secrets. Only interpreters' are read, and none is printed. */
static bool hint_at_scripts(const struct target *target, const struct vec *entries,
			    char hint[HINT_SIZE])
{
	const struct proc_entry *entry;
	struct offers offers = { 0 };
	char *args = malloc(ARGS_SIZE);

	if (!args)
		return false;
	vec_for_each(entry, entries) {
		const struct interpreter *interpreter = interpreter_named(entry->comm.text);
		size_t size;

		if (!interpreter)
			continue;
		size = proc_read_args(target->proc, entry, args, ARGS_SIZE);
		if (size && names_script(&target->rule, script_in(interpreter, args, size)))
			offer(&offers, interpreter_title(interpreter, entry->comm.text),
			      entry->pid);
	}
	free(args);
	return write_offers(&offers, "a script or jar", "", hint);
}

static bool has_named_thread(const struct target *target, int pid, u64 deadline)
{
	DIR *threads = dir_open(target->proc, "%d/task", pid);
	bool found = false;
	int tid;

	if (!threads)
		return false;
	while (!found && clock_ns(CLOCK_MONOTONIC) < deadline && (tid = dir_next_number(threads))) {
		struct proc_entry thread;

		found = tid != pid && !proc_read(target->proc, pid, tid, &thread) &&
			member_names_of(&target->rule, thread.comm);
	}
	closedir(threads);
	return found;
}

/* NAME matches only main threads, but the user may have copied another's from --threads. */
static bool hint_at_threads(const struct target *target, const struct vec *entries,
			    char hint[HINT_SIZE])
{
	u64 deadline = clock_ns(CLOCK_MONOTONIC) + THREAD_SEARCH_NS;
	const struct proc_entry *entry;
	struct offers offers = { 0 };

	vec_for_each(entry, entries) {
		if (entry->threads > 1 && entry->pid != getpid() &&
		    has_named_thread(target, entry->pid, deadline))
			offer(&offers, entry->comm.text, entry->pid);
	}
	return write_offers(&offers, "a thread", " --threads", hint);
}

/* @name without a program's directory, or the + that a table puts on a truncated name. */
static union comm sought_part(const char *name)
{
	union comm part = comm_of(*name == '/' || *name == '.' ? text_basename(name) : name);
	size_t length = strlen(part.text);
	const char *escape = strrchr(part.text, '\\');

	if (length > 1 && part.text[length - 1] == '+')
		part.text[escape ? (size_t)(escape - part.text) : length - 1] = '\0';
	return part;
}

static bool hint_at_near_names(const struct target *target, const struct vec *entries,
			       char hint[HINT_SIZE])
{
	const struct proc_entry *entry;
	struct near_names near = { 0 };

	_Static_assert(NEAR_TEXT_SIZE <= HINT_SIZE, "a hint has room for the near names");
	for (u32 i = 0; i < target->rule.name_count; i++) {
		union comm wanted = sought_part(target->rule.names[i]);

		near.wanted = wanted.text;
		vec_for_each(entry, entries) {
			if (entry->pid != getpid())
				near_offer(&near, entry->comm.text);
		}
	}
	near.wanted = NULL;
	near_text(&near, hint);
	return near.count;
}

static const char *hint_at_syntax(const char *typed)
{
	if (!typed[strspn(typed, "0123456789,")])
		return " (for a PID, use -p)";
	return strchr(typed, '/') ? " (to run a program, put -- before it)" : "";
}

void target_say_waiting(const struct target *target)
{
	struct vec entries = { 0 };
	char hint[HINT_SIZE];
	bool hinted;

	if (target->rule.kind == TARGET_CGROUP) {
		notice("no process is in %s yet; waiting for one", target->typed);
		return;
	}
	proc_list(target->proc, &entries);
	hinted = hint_at_scripts(target, &entries, hint) ||
		 hint_at_threads(target, &entries, hint) ||
		 hint_at_near_names(target, &entries, hint);
	vec_clear(&entries, free);
	notice("no process named %s yet%s; waiting for one", target->typed,
	       hinted ? hint : hint_at_syntax(target->typed));
}
