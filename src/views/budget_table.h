/* SPDX-License-Identifier: MIT */
/* The budget view's presenter: a line for each interval, and the summary's table. */
#pragma once

#include "records/budget.h"
#include "records/view.h"

/* The types of the rows that it makes. A row has a field for each of item_names[]. */

struct budget_table {
	struct budget interval; /* of the whole target */
	struct vec rows;
	struct map by_owner;
};

int budget_table_put(const struct presenter_context *context, const struct record *record);
void budget_table_release(void *state);
