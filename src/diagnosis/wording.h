/* SPDX-License-Identifier: MIT */
/* Puts findings into words. It judges nothing: rules.h says what is worth naming. */
#pragma once

#include "diagnosis/draft.h"

/*
 * Writes the sentences of a finding that was made from @evidence. If no further run can show more,
 * it @is_last, and says what to change. Returns @out.
 */
const char *word_finding(char out[FINDING_SIZE], const struct finding *finding,
			 const struct evidence *evidence, bool is_last);
