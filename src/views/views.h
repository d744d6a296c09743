/* SPDX-License-Identifier: MIT */
#ifndef VIEWS_VIEWS_H
#define VIEWS_VIEWS_H

#include "records/view.h"

extern const struct view process_view;
extern const struct view cpu_view;
extern const struct view spawn_view;
extern const struct view syscall_view;
extern const struct view func_view;
extern const struct view chain_view;
extern const struct view count_view;
extern const struct view call_view;
extern const struct view blame_view;
extern const struct view tree_view;

#endif
