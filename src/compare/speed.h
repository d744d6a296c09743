/* SPDX-License-Identifier: MIT */
/* Takes the machine's speed out of a figure, by the way that it follows the yardsticks. */
#pragma once

#include "compare/figures.h"

struct speed_effect {
	double factor; /* by which the speed has multiplied the figure after, against that before */
	double doubt;  /* the standard error of the factor's logarithm */
};

/* Scales each batch of the @figure's @series to the mean speed of the side before. */
struct speed_effect speed_take_out(const struct figures *figures, const struct figure *figure,
				   struct series series[SIDES]);
