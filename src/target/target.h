/* SPDX-License-Identifier: MIT */
/* The target: the rule that decides which processes are members, and finding those running now. */
#pragma once

#include "account/member.h"
#include "target/cgroup.h"
#include "target/command.h"
#include "target/proc.h"
#include "util/map.h"

/* The target as the user gave it. */
struct target_spec {
	enum target_kind kind;
	char *const *words; /* names, PID lists, a cgroup's path, or a command and its arguments */
	size_t word_count;
	bool follow;
	bool downstream;
	bool seek_command; /* look for a command's name in other processes' execs */
	bool show_args;	   /* outputs may hold a command's arguments */
	const char *user;
};

/*
 * Whether the target is a command with arguments, which can hold secrets, that no output may have.
 */
static inline bool target_omits_args(const struct target_spec *spec)
{
	return spec->kind == TARGET_COMMAND && spec->word_count > 1 && !spec->show_args;
}

struct target {
	struct member_rule rule;
	/* These three lack a command's arguments if target_omits_args(). */
	char *typed;	 /* the user's words, joined by spaces */
	struct vec args; /* arguments that make procstat watch it again; it does not own them */
	char *quoted;	 /* those arguments for a shell, with OMITTED_ARGS for any that they lack */
	int proc;
	bool nested; /* procstat is inside a PID namespace */
	int cgroup;  /* a descriptor of the top of `cgroup_path`, or -1 */
	struct cgroup_path cgroup_path;
	struct map pids; /* the processes given with -p, as keys (PID, start time) */
	struct command command;
};

/*
 * Checks @spec and fills @target. -EINVAL means a mistake by the user. Call target_close() after a
 * failure too.
 */
int target_open(struct target *target, const struct target_spec *spec, struct error *error);
void target_close(struct target *target);

const char *target_kind_name(const struct target *target);

/* Whether a running process has one of the target's names. */
bool target_names(const struct target *target, const struct proc_entry *entry);

/*
 * Appends to @members a struct proc_entry, for the caller to free, for each member that /proc
 * shows. @known, if not NULL, has a key (PID, 0) for each process that was a member when last seen.
 */
int target_scan(const struct target *target, const struct map *known, struct vec *members,
		struct error *error);

/* Prints a notice that no process matches yet, with hints at what the user may have meant. */
void target_say_waiting(const struct target *target);
