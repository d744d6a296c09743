// SPDX-License-Identifier: MIT
#include "target/target.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/command_line.h"
#include "util/text.h"

static int add_name(struct member_rule *rule, const char *name, struct error *error)
{
	size_t length = strlen(name);
	u32 index = rule->name_count;

	if (index == MAX_NAMES)
		return error_set(
			error, -EINVAL,
			"watch them with --cgroup, or in several runs (a name with \\xNN counts twice)",
			"more than %d names", MAX_NAMES);
	if (!length || length >= NAME_SIZE)
		return error_set(error, -EINVAL, "give a name as `ps -e` shows it",
				 "a process name has 1 to %d bytes, not %zu", NAME_SIZE - 1,
				 length);
	memcpy(rule->names[index], name, length);
	rule->comms[index] = comm_of(name);
	rule->long_names |= (u32)(length >= COMM_SIZE) << index;
	rule->name_count++;
	return 0;
}

/*
 * Undoes the \xNN that reports write for control characters and for bytes that are not UTF-8. A
 * leading dash may be escaped too, since it would otherwise be taken for an option. @out is at
 * least as large as @typed.
 */
static void unescape_name(char *out, const char *typed)
{
	for (const char *at = typed; *at; out++) {
		unsigned char byte = text_escaped_byte(at);

		if ((byte && byte < ' ') || byte > '~' || (byte == '-' && at == typed)) {
			*out = (char)byte;
			at += strlen("\\xNN");
		} else {
			*out = *at++;
		}
	}
	*out = '\0';
}

/* Reports do not escape a backslash, so \xNN may be literal or an escape. Both names are added. */
static int add_typed_name(struct member_rule *rule, const char *typed, struct error *error)
{
	int result = add_name(rule, typed, error);
	char bytes[NAME_SIZE];

	if (result)
		return result;
	unescape_name(bytes, typed);
	return strcmp(bytes, typed) != 0 ? add_name(rule, bytes, error) : 0;
}

static int add_pid(struct target *target, int pid, struct error *error)
{
	int tgid = proc_tgid(target->proc, pid);
	struct proc_entry entry;
	char remedy[64];

	if (tgid > 0 && tgid != pid) {
		snprintf(remedy, sizeof(remedy), "use -p %d --threads", tgid);
		return error_set(error, -EINVAL, remedy, "-p %d: that is a thread of process %d",
				 pid, tgid);
	}
	if (proc_read(target->proc, pid, pid, &entry) || pid == getpid())
		return error_set(error, -EINVAL, "check it with ps, or give a name to wait for",
				 "-p %d: no such process", pid);
	if (!entry.alive)
		return error_set(error, -EINVAL, "give a running process",
				 "-p %d: that process has exited (a zombie)", pid);
	return map_put(&target->pids, (u64)pid, entry.birth, target) ? error_no_memory(error) : 0;
}

/* Commas, or the white space that pidof and pgrep print, stand between PIDs. */
static int add_pids(struct target *target, const char *list, struct error *error)
{
	static const char *const separators = ", \t\r\n";
	const char *at = list + strspn(list, separators);

	do {
		char *end;
		long pid = strtol(at, &end, 10);
		int result;

		if (!isdigit((unsigned char)*at) || pid < 1 || pid > INT_MAX ||
		    !strchr(separators, *end))
			return error_set(error, -EINVAL, "write it like -p 1234,5678",
					 "-p %s: not a list of PIDs", list);
		result = add_pid(target, (int)pid, error);
		if (result)
			return result;
		at = end + strspn(end, separators);
	} while (*at);
	return 0;
}

static int open_command(struct target *target, const struct target_spec *spec, struct error *error)
{
	int result = command_prepare(&target->command, spec->words, spec->user, error);

	if (result || !spec->seek_command)
		return result;
	return add_name(&target->rule, text_basename(spec->words[0]), error);
}

/* Returns 0 or -ENOMEM. */
static int list_args(struct vec *args, const struct target_spec *spec)
{
	static char *const before_each[] = {
		[TARGET_PID] = "-p", [TARGET_CGROUP] = "--cgroup", [TARGET_ALL] = NULL
	};
	bool usually_follows = spec->kind == TARGET_PID || spec->kind == TARGET_COMMAND;

	if (spec->kind == TARGET_ALL)
		return vec_push(args, "--all");
	if (spec->follow != usually_follows &&
	    vec_push(args, spec->follow ? "--follow" : "--no-follow"))
		return -ENOMEM;
	if (spec->downstream && vec_push(args, "--downstream"))
		return -ENOMEM;
	if (spec->user && (vec_push(args, "--user") || vec_push(args, (void *)spec->user)))
		return -ENOMEM;
	if (spec->kind == TARGET_COMMAND && vec_push(args, "--"))
		return -ENOMEM;
	for (size_t i = 0; i < spec->word_count; i++)
		if ((before_each[spec->kind] && vec_push(args, before_each[spec->kind])) ||
		    vec_push(args, spec->words[i]))
			return -ENOMEM;
	return 0;
}

/* Fills in the three forms in which outputs show the target. Returns 0 or -ENOMEM. */
static int describe(struct target *target, struct target_spec spec)
{
	bool omits = target_omits_args(&spec);
	char *quoted;

	if (omits)
		spec.word_count = 1;
	target->typed = spec.kind == TARGET_ALL ?
				strdup("all") :
				text_join((const char *const *)spec.words, spec.word_count);
	if (!target->typed || list_args(&target->args, &spec))
		return -ENOMEM;
	quoted = command_line_quote((const char *const *)target->args.items, target->args.count);
	target->quoted = quoted ? text_new("%s%s", quoted, omits ? " " OMITTED_ARGS : "") : NULL;
	free(quoted);
	return target->quoted ? 0 : -ENOMEM;
}

int target_open(struct target *target, const struct target_spec *spec, struct error *error)
{
	int result = 0;

	*target = (struct target){ .rule = { .kind = spec->kind, .follow = spec->follow },
				   .cgroup = -1 };
	target->proc = proc_open(error);
	if (target->proc < 0)
		return -ENOENT;
	target->nested = proc_nested(target->proc);
	if (describe(target, *spec))
		return error_no_memory(error);
	if (spec->kind == TARGET_COMMAND)
		return open_command(target, spec, error);
	if (spec->kind == TARGET_CGROUP) {
		target->cgroup = cgroup_open(spec->words[0], &target->cgroup_path, error);
		return target->cgroup < 0 ? -EINVAL : 0;
	}
	for (size_t i = 0; !result && i < spec->word_count; i++)
		result = spec->kind == TARGET_NAME ?
				 add_typed_name(&target->rule, spec->words[i], error) :
				 add_pids(target, spec->words[i], error);
	return result;
}

void target_close(struct target *target)
{
	command_close(&target->command);
	map_clear(&target->pids, NULL);
	free(target->typed);
	free(target->quoted);
	vec_clear(&target->args, NULL);
	if (target->proc >= 0)
		close(target->proc);
	if (target->cgroup >= 0)
		close(target->cgroup);
}

const char *target_kind_name(const struct target *target)
{
	static const char *const names[] = {
		[TARGET_NAME] = "name",	      [TARGET_PID] = "pid", [TARGET_CGROUP] = "cgroup",
		[TARGET_COMMAND] = "command", [TARGET_ALL] = "all",
	};

	return names[target->rule.kind];
}

/*
 * Whether @name is this kernel thread's. A name copied from ps, such as kworker/0:2-events, still
 * matches after the worker has gone on to other work.
 */
static bool names_kernel_thread(const char *name, const struct proc_entry *entry)
{
	size_t length = strlen(entry->comm.text);

	if (proc_is_pool_worker(entry->comm.text) && !strncmp(name, entry->comm.text, length))
		return name[length] == '-' || name[length] == '+';
	return !strcmp(entry->name, name);
}

bool target_names(const struct target *target, const struct proc_entry *entry)
{
	const struct member_rule *rule = &target->rule;
	u32 names = member_names_of(rule, entry->comm);

	if (names & ~rule->long_names)
		return true;
	for (u32 i = 0; rule->kind == TARGET_NAME && i < rule->name_count; i++) {
		const char *name = rule->names[i];

		if (entry->in_kernel && names_kernel_thread(name, entry))
			return true;
		if (names & (1U << i) && proc_runs_file(target->proc, entry->pid, name))
			return true;
	}
	return false;
}

struct scan {
	const struct target *target;
	struct map known;
	struct map in_cgroup;
	struct map picked;
	struct vec entries;
};

static bool is_member(const struct scan *scan, struct proc_entry *entry)
{
	const struct target *target = scan->target;
	/* Assume that the change that can end membership has happened since it was last seen. */
	enum member_change since = target->rule.kind == TARGET_CGROUP ? CHANGE_CGROUP : CHANGE_EXEC;

	entry->selected = target->rule.kind == TARGET_ALL ||
			  map_get(&target->pids, (u64)entry->pid, entry->birth) ||
			  map_get(&scan->in_cgroup, (u64)entry->pid, 0) ||
			  target_names(target, entry);
	return member_after(&target->rule, since, map_get(&scan->known, (u64)entry->pid, 0),
			    false) ||
	       member_after(&target->rule, CHANGE_FORK, map_get(&scan->picked, (u64)entry->ppid, 0),
			    entry->selected);
}

/* Moves the selected entries, and the children of those already moved, to @members. */
static int pick(struct scan *scan, struct vec *members)
{
	for (size_t i = 0; i < scan->entries.count; i++) {
		struct proc_entry *entry = scan->entries.items[i];

		if (!entry || entry->pid == getpid() || !is_member(scan, entry))
			continue;
		if (map_put(&scan->picked, (u64)entry->pid, 0, entry) || vec_push(members, entry))
			return -ENOMEM;
		scan->entries.items[i] = NULL;
	}
	return 0;
}

int target_scan(const struct target *target, const struct map *known, struct vec *members,
		struct error *error)
{
	struct scan scan = { .target = target, .known = known ? *known : (struct map){ 0 } };
	size_t before = SIZE_MAX;
	int result;

	if (target->rule.kind == TARGET_COMMAND && !scan.known.count)
		return 0;
	result = proc_list(target->proc, &scan.entries);
	if (!result && target->cgroup >= 0)
		result = cgroup_list(target->cgroup, target->cgroup_path.text, &scan.in_cgroup,
				     NULL);
	/* Once PIDs have wrapped, a child can come before its parent. */
	while (!result && before != scan.picked.count) {
		before = scan.picked.count;
		result = pick(&scan, members);
		if (!target->rule.follow)
			break;
	}
	vec_clear(&scan.entries, free);
	map_clear(&scan.in_cgroup, NULL);
	map_clear(&scan.picked, NULL);
	if (result)
		return error_set(error, result, "check the limits on memory and open files",
				 "cannot list the processes: %s", strerror(-result));
	return 0;
}
