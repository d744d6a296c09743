// SPDX-License-Identifier: MIT
#include "tracefs/args.h"

#include <ctype.h>
#include <string.h>

#include "tracefs/tasks.h"
#include "util/machine.h"

#define COMMAND_SIZE 4000 /* the kernel takes a probe's or a filter's text in one page */
#define PATTERN_LENGTH 24

/*
 * A probe cannot stop at the end of argv, where the environment often follows, and a trace record
 * that outgrows a page is dropped. So there are shorter probes as a fallback. A probe that reads N
 * arguments is safe for a list of N - 1 or more.
 */
static const struct exec_probe {
	const char *name;
	bool at; /* on execveat, whose path and list come one argument later */
	int count;
} probes[] = {
	{ "execve_2", false, 2 },   { "execve_4", false, 4 },  { "execve_6", false, 6 },
	{ "execve_40", false, 40 }, { "execveat_6", true, 6 }, { "execveat_40", true, 40 },
};

/* A system call's function gets the caller's registers. These fetch its first three arguments. */
#ifdef __x86_64__
static const char *const saved_arguments[] = { "+112($arg1)", "+104($arg1)", "+96($arg1)" };
#else
static const char *const saved_arguments[] = { "+0($arg1)", "+8($arg1)", "+16($arg1)" };
#endif

struct command_text {
	char text[COMMAND_SIZE];
	size_t used;
};

/* Appends the whole formatted text, or nothing if it does not fit. */
PRINTF_LIKE(2, 3) static void append(struct command_text *command, const char *format, ...)
{
	size_t room = sizeof(command->text) - command->used;
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(command->text + command->used, room, format, args);
	va_end(args);
	if ((size_t)length < room)
		command->used += (size_t)length;
	command->text[command->used] = '\0';
}

struct exec_text *args_text(struct task *task)
{
	if (!task->exec)
		task->exec = calloc(1, sizeof(*task->exec));
	return task->exec;
}

static const struct tep_format_field *nth_field(const struct trace_event *event, char kind,
						int index)
{
	char name[16];

	snprintf(name, sizeof(name), "%c%d", kind, index);
	return tep_find_field(event->format->parsed, name);
}

static int on_probe(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = task_find_or_add(tracker, event->tid);
	struct exec_text *text = task ? args_text(task) : NULL;
	const char *path = event_text(event, 0);
	size_t size = 0;
	int index = 0;

	if (!text)
		return -ENOMEM;
	if (path)
		snprintf(text->path, sizeof(text->path), "%s", path);
	/* All the probes on one call record the same first arguments, and fire in any order. */
	for (; field_number(event->record, nth_field(event, 'p', index)); index++) {
		const char *arg = field_text(event->record, nth_field(event, 'a', index));

		if (!arg || size + strlen(arg) >= EXEC_ARGS_SIZE)
			break;
		size = (size_t)(stpcpy(text->args + size, arg) + 1 - text->args);
	}
	if (size >= text->args_size && (text->truncated || !text->has_args)) {
		text->truncated = field_number(event->record, nth_field(event, 'p', index));
		text->args_size = size;
	}
	text->has_args = true;
	return 0;
}

static int define(const struct session *session, const struct exec_probe *probe, bool kprobe)
{
	const char *call = probe->at ? "execveat" : "execve";
	const char *path = kprobe ? saved_arguments[probe->at] : "$filename";
	const char *list = kprobe ? saved_arguments[probe->at + 1] : "$argv";
	struct command_text command = { 0 };

	append(&command, "%c:%s/%s %s%s path=+0(%s):ustring", kprobe ? 'p' : 'e', session->name,
	       probe->name, kprobe ? SYSCALL_FUNCTION_PREFIX : "syscalls.sys_enter_", call, path);
	for (int i = 0; i <= probe->count; i++)
		append(&command, " p%d=+u%d(%s):u64", i, 8 * i, list);
	for (int i = 0; i < probe->count; i++)
		append(&command, " a%d=+0(+u%d(%s)):ustring", i, 8 * i, list);
	return dynamic_event_write(command.text);
}

/*
 * kprobes come first. Event probes are newer (Linux 5.15), and on many kernels they fetch only the
 * low byte of a `char *` field, which loses the path.
 */
int args_define(const struct session *session, struct error *error)
{
	struct error unused;
	bool kprobes = !machine_kprobes("", &unused) && !define(session, &probes[0], true);
	int result = kprobes ? 0 : define(session, &probes[0], false);

	if (result == -EINVAL || result == -ENOENT)
		return -ENOTSUP;
	for (size_t i = 1; !result && i < ARRAY_SIZE(probes); i++)
		result = define(session, &probes[i], kprobes);
	return result ? setting_failure("a probe on exec", result, error) : 0;
}

/* A glob that matches at least every text that contains @name. The exact search comes later. */
static const char *pattern_of(const char *name, size_t limit, char out[PATTERN_LENGTH + 1])
{
	size_t length = strnlen(name, limit);

	for (size_t i = 0; i < length; i++)
		out[i] =
			(char)(isalnum((unsigned char)name[i]) || strchr("-_.", name[i]) ? name[i] :
											   '?');
	out[length] = '\0';
	return out;
}

/*
 * Keeps other processes' arguments out of the buffer. With @members, it also lets through the execs
 * of a process that has only just taken a name, and is not in the PID filter yet.
 */
static void write_filter(struct command_text *filter, const struct member_rule *rule, int count,
			 bool members)
{
	char pattern[PATTERN_LENGTH + 1];

	append(filter, "common_pid == 0");
	for (u32 name = 0; members && name < rule->name_count; name++) {
		pattern_of(rule->names[name], COMM_SIZE - 1, pattern);
		append(filter, "||COMM~\"%s\"||path~\"*%s*\"", pattern, pattern);
	}
	for (int i = 0; i < count; i++)
		for (u32 name = 0; name < rule->name_count; name++)
			append(filter, "||a%d~\"*%s*\"", i,
			       pattern_of(rule->names[name], PATTERN_LENGTH, pattern));
}

int args_probe(const struct session *session, struct decoder *decoder,
	       const struct member_rule *rule, struct tracefs_instance *everyone,
	       struct tracefs_instance *members, struct error *error)
{
	int result = 0;

	for (const struct exec_probe *probe = probes;
	     !result && probe < probes + ARRAY_SIZE(probes); probe++) {
		const struct event_spec specs[] = {
			{ session->name, probe->name, on_probe, 0, { "path" } }, { 0 }
		};
		struct command_text filter = { 0 };
		char file[SETTING_SIZE];

		snprintf(file, sizeof(file), "events/%s/%s/filter", session->name, probe->name);
		write_filter(&filter, rule, probe->count, members);
		if (rule->name_count)
			result = setting_write(everyone, file, filter.text);
		if (result)
			return setting_failure("a filter", result, error);
		if (rule->name_count)
			result = decoder_enable(decoder, everyone, specs, error);
		if (!result && members)
			result = decoder_enable(decoder, members, specs, error);
	}
	return result;
}

/* The command's own arguments are known. */
static size_t copy_command(char *const *words, char *args, size_t size)
{
	size_t used = 0;

	for (; *words && used < size; words++)
		used += (size_t)snprintf(args + used, size - used, "%s", *words) + 1;
	return min_u64(used, size);
}

int args_complete(const struct tracker *tracker, struct task *task)
{
	int proc = tracker->config->target->proc, pid = (int)task->tid;
	struct exec_text *text = args_text(task);
	char args[EXEC_ARGS_SIZE + 2];
	struct proc_entry now;
	ssize_t size;

	if (!text)
		return -ENOMEM;
	if (text->has_args && !text->truncated)
		return 0;
	if (task->tid == tracker->command_pid) {
		size = (ssize_t)copy_command(tracker->config->target->command.argv, args,
					     sizeof(args));
	} else {
		size = proc_read(proc, pid, pid, &now) ?
			       0 :
			       (ssize_t)proc_read_args(proc, &now, args, sizeof(args));
		/* The exec was milliseconds ago, so /proc may show a later program by now. */
		if (size <= (ssize_t)text->args_size || proc_read(proc, pid, pid, &now) ||
		    strcmp(now.name, task->comm.text) != 0)
			return 0;
	}
	text->has_args = true;
	text->truncated = size > EXEC_ARGS_SIZE;
	text->args_size = min_u64((u64)size, EXEC_ARGS_SIZE);
	memcpy(text->args, args, text->args_size);
	return 0;
}

const char *args_search(const struct member_rule *rule, const struct exec_text *text)
{
	const char *first = NULL, *name = NULL;

	for (u32 i = 0; text && i < rule->name_count; i++) {
		const char *found =
			memmem(text->args, text->args_size, rule->names[i], strlen(rule->names[i]));

		if (found && (!first || found < first)) {
			first = found;
			name = rule->names[i];
		}
	}
	return name;
}
