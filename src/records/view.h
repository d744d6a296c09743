/* SPDX-License-Identifier: MIT */
/*
 * The descriptor of a view: one subject of a run, such as CPU time or system calls. The command
 * line, the run loop and the reports know a view only through this.
 */
#pragma once

#include <stdio.h>

#include "records/comparison.h"
#include "records/metric.h"
#include "records/table.h"
#include "source/source.h"
#include "util/option_spec.h"

#define MAX_VIEWS (VIEWS + 1) /* room for a list of views and its NULL */
#define VIEW_MAX_TYPES 4

/* An array of struct @type that ends with one of all zeros. */
#define LIST_OF(type, ...) ((const struct type[]){ __VA_ARGS__, { 0 } })

/* For the `place` of a view's option. */
#define SETTING(member) offsetof(struct view_settings, member)

struct view_context {
	const struct config *config;
	const struct ledger *ledger;
	struct sink *sink;
	void *state; /* state_size bytes, zero at first */
};

struct presenter_context {
	struct sink *sink; /* for a presenter, its view's tables in one report */
	size_t top;
	bool wide;		    /* names need not be shortened */
	enum timeframe_scope scope; /* of the interval or summary that the present record is in */
	void *state;		    /* state_size bytes, zero at first */
};

/* Whether a report leaves out what says little, so that its summary fits a screen. */
static inline bool context_is_short(const struct presenter_context *context)
{
	return context->top && !context->wide;
}

/* Turns a run's records into rows that exist only to be shown, such as those of a tree. */
struct presenter {
	size_t state_size;
	/* Takes each record of the run. Returns 0 or -ENOMEM. */
	int (*put)(const struct presenter_context *context, const struct record *record);
	void (*release)(void *state); /* may be NULL */
};

/* One kind of thing that can go missing from a run. */
struct loss_spec {
	const char *name;    /* its key in the `lost` field */
	const char *meaning; /* follows the count in a sentence */
};

/*
 * Any pointer may be NULL. The options, metrics, layouts and comparisons are each a LIST_OF(). A
 * function that returns an int gives 0 or -ENOMEM, unless noted.
 */
struct view {
	const char *name;
	/* The first option turns the view on. A view with no options is always on. */
	const struct option_spec *options;
	/* Checks those options, whether the view is on or not. Returns 0 or -EINVAL. */
	int (*check)(const struct config *config, struct error *error);
	/* The view_bit() of each view that this one turns on too. */
	u32 (*implies)(const struct config *config);
	unsigned int needs;    /* enum need */
	struct loss_spec loss; /* what view_loss() counts for this view */

	size_t state_size;
	int (*event)(const struct view_context *context, const struct event *event);
	/* Runs when an interval of @ns ends, even in a summary-only run. */
	void (*on_boundary)(const struct view_context *context, u64 ns);
	/* Makes the records of the interval that has just ended, or of the whole run. */
	int (*put_records)(const struct view_context *context, struct timeframe timeframe);
	/* In place of put_records(): each entry of an aggregate becomes a record of types[0]. */
	struct {
		enum view_id aggregate;
		void (*fill)(struct record *record, const struct view_context *context,
			     const struct aggregate_key *key, const u64 *sums);
	} entries;
	void (*release)(void *state);

	/* The rest work from records alone, so that a saved run can be drawn again. */
	const struct record_type *types[VIEW_MAX_TYPES + 1]; /* those that it makes, up to NULL */
	const struct metric *metrics;
	const struct layout *layouts;
	const struct comparison *comparisons;
	struct presenter presenter; /* its `put` is NULL if the view has none */
	/*
	 * An analyser makes records that are saved, such as findings. The reports get those just
	 * before the record that the analyser was given.
	 */
	struct presenter analyser;
	/*
	 * For an excerpt or a run that was cut off: at the `end`, a rebuilder makes what the view
	 * saves only there, from what it saved earlier. The reports get those records just before
	 * it.
	 */
	struct presenter rebuilder;
	/* If @record is one of this view's log records, writes it unescaped, with no newline. */
	void (*describe)(const struct record *record, FILE *line);
};

/* Has @view make the records of @timeframe. Returns 0 or -ENOMEM. */
int view_put_records(const struct view *view, const struct view_context *context,
		     struct timeframe timeframe);

/* Adds a sentence to the view's SENTENCES() table that has the type @id. */
PRINTF_LIKE(3, 4)
void put_sentence(const struct presenter_context *context, enum type_id id, const char *format,
		  ...);
#define put_remark(context, ...) put_sentence(context, T_remark, __VA_ARGS__)

// clang-format off
/* A layout. The arguments after the first are designated initialisers. */
#define SENTENCES(id, ...) \
	{ .type = (id), .keeps_all = true, .columns = { { "", F_text, COLUMN_PROSE } }, __VA_ARGS__ }
#define REMARKS(...) SENTENCES(T_remark, __VA_ARGS__)
// clang-format on

/*
 * A list of running presenters, each with its state. presenters_add() skips a presenter whose `put`
 * is NULL. The first two return 0 or -ENOMEM.
 */
int presenters_add(struct vec *presenters, const struct presenter *presenter,
		   struct presenter_context context);
int presenters_put(const struct vec *presenters, const struct record *record);
void presenters_clear(struct vec *presenters);
