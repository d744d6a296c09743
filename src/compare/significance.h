/* SPDX-License-Identifier: MIT */
/* Decides which changes are both more than noise, and large enough to matter. */
#pragma once

#include "compare/changes.h"

/* Gives each of the measured @changes its verdict. */
void changes_judge(const struct figures *figures, const struct vec *changes);
