/* SPDX-License-Identifier: MIT */
/* Choosing a run's reports, and what each is made from. */
#pragma once

#include "cli/destination.h"

/* Whether any output has this @format. Some formats change what is measured. */
bool outputs_use(const struct options *options, const struct report_ops *format);

/* Appends an open struct destination for each output. Returns 0, -EINVAL or -ENOMEM. */
int outputs_open(struct vec *reports, const struct options *options,
		 const struct view *const *views, struct error *error);
