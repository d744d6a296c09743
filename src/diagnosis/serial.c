// SPDX-License-Identifier: MIT
#include "diagnosis/serial.h"

#include "util/map.h"
#include "util/text.h"

#define BUSY 0.5
#define CHAIN_NAMES 4

struct held_time {
	const struct lifetime *step;
	const struct lifetime
		*last; /* the longest of the processes that it waited for, or itself */
	u64 ns;
	double runnable_ns;
};

struct search {
	const struct lifetimes *lifetimes;
	struct map by_id;
	struct map held_by_step;
	struct vec held;
};

static u64 end_of(const struct lifetime *life)
{
	return life->start_ns + life->wall_ns;
}

static bool comes_before(const struct lifetime *a, const struct lifetime *b)
{
	bool a_is_busy = lifetime_busyness(a) >= BUSY;

	return a_is_busy != (lifetime_busyness(b) >= BUSY) ? a_is_busy : end_of(a) < end_of(b);
}

/* The process that the others wait for: one that is busy, or else the one that ends first. */
static const struct lifetime *awaited_at(const struct lifetimes *lifetimes, u64 time)
{
	const struct lifetime *life, *awaited = NULL;

	vec_for_each(life, &lifetimes->longest)
		if (life->start_ns <= time && time < end_of(life) &&
		    (!awaited || comes_before(life, awaited)))
			awaited = life;
	return awaited;
}

static bool fills_run(const struct lifetimes *lifetimes, const struct lifetime *life)
{
	return life->wall_ns / lifetimes->column_ns >= lifetimes->columns - lifetimes->columns / 10;
}

static bool is_mostly_serial(const struct lifetimes *lifetimes, const struct lifetime *life)
{
	size_t first = life->start_ns / lifetimes->column_ns, serial = 0;
	size_t end = min_u64(end_of(life) / lifetimes->column_ns, lifetimes->columns);

	for (size_t at = first; at < end; at++)
		serial += lifetimes->serial[at];
	return serial >= sat_sub(end, first) * 4 / 5;
}

/* A parent is older than its child, which keeps an edited file from making a loop. */
static const struct lifetime *parent_of(const struct search *search, const struct lifetime *life)
{
	const struct lifetime *parent = map_get(&search->by_id, life->parent_id, 0);

	return parent && parent->wall_ns > life->wall_ns ? parent : NULL;
}

/* A process that fills the run is the command itself, unless it only delays a later one. */
static bool holds_others_up(const struct search *search, const struct lifetime *step)
{
	return step->exited && step->parent_id &&
	       (!fills_run(search->lifetimes, step) ||
		(lifetime_busyness(step) < BUSY &&
		 search->lifetimes->last_start_ns >= end_of(step)));
}

/*
 * A step takes in a parent that only wraps it, such as a shell, or that is serial itself, such as a
 * configure script. It stops below a process that drives the whole command.
 */
static bool belongs_to_step(const struct search *search, const struct lifetime *parent,
			    const struct lifetime *child)
{
	return holds_others_up(search, parent) &&
	       (parent->wall_ns <= child->wall_ns + child->wall_ns / 4 ||
		(!fills_run(search->lifetimes, parent) &&
		 is_mostly_serial(search->lifetimes, parent)));
}

static const struct lifetime *step_of(const struct search *search, const struct lifetime *life)
{
	const struct lifetime *parent;

	while ((parent = parent_of(search, life)) && belongs_to_step(search, parent, life))
		life = parent;
	return life;
}

static int add_column(struct search *search, size_t column)
{
	const struct lifetimes *lifetimes = search->lifetimes;
	const struct lifetime *last =
		awaited_at(lifetimes, column * lifetimes->column_ns + lifetimes->column_ns / 2);
	const struct lifetime *step = last ? step_of(search, last) : NULL;
	struct held_time *held;

	if (!step || !holds_others_up(search, step))
		return 0;
	held = map_find_or_add(&search->held_by_step, step->id, 0, &search->held, sizeof(*held));
	if (!held)
		return -ENOMEM;
	held->step = step;
	if (!held->last || held->last == step ||
	    (last != step && last->wall_ns > held->last->wall_ns))
		held->last = last;
	held->ns += lifetimes->column_ns;
	held->runnable_ns += lifetimes->runnable_ns[column];
	return 0;
}

/* "sh > fetch > curl". A long chain keeps its first name and its last ones. */
static void label_step(char out[STEP_LABEL_SIZE], const struct search *search,
		       const struct held_time *held)
{
	const struct lifetime *chain[CHAIN_NAMES];
	size_t count = 0;

	if (*held->step->command) {
		text_format(out, STEP_LABEL_SIZE, "%s", held->step->command);
		return;
	}
	for (const struct lifetime *life = held->last; life != held->step && count < CHAIN_NAMES;
	     life = parent_of(search, life))
		chain[count++] = life;
	out += sprintf(out, "%s[%llu]", held->step->comm.text, held->step->pid);
	while (count)
		out += sprintf(out, " > %s", chain[--count]->comm.text);
}

int find_serial_steps(struct serial_steps *steps, const struct lifetimes *lifetimes)
{
	struct search search = { lifetimes };
	const struct held_time *held;
	struct lifetime *life;
	size_t named = 0;
	int result = 0;

	vec_for_each(life, &lifetimes->longest)
		result = result ? result : map_put(&search.by_id, life->id, 0, life);
	for (size_t column = 0; !result && column < lifetimes->columns; column++)
		result = lifetimes->serial[column] ? add_column(&search, column) : 0;
	vec_sort_by(&search.held, struct held_time, ns, vec_descending);
	vec_for_each(held, &search.held) {
		steps->ns += held->ns;
		if (named == NAMED_STEPS || (named && held->ns < steps->longest[0].ns / 10))
			continue;
		steps->longest[named] = (struct serial_step){ held->step, .ns = held->ns,
							      .slept = held->runnable_ns <
								       BUSY * (double)held->ns };
		label_step(steps->longest[named++].label, &search, held);
	}
	map_clear(&search.by_id, NULL);
	map_clear(&search.held_by_step, NULL);
	vec_clear(&search.held, free);
	return result;
}
