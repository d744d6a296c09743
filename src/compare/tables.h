/* SPDX-License-Identifier: MIT */
/* The tables of a comparison, and the presenter that sorts its records into them. */
#pragma once

#include "records/view.h"

extern const struct layout comparison_layouts[];

int comparison_present(const struct presenter_context *context, const struct record *record);
