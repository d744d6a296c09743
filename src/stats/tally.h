/* SPDX-License-Identifier: MIT */
/* The host's side of account/tally.h: what the rules measure goes straight into the ledger. */
#pragma once

#include "account/tally.h"
#include "stats/ledger.h"

struct tally {
	struct ledger *ledger;
	const struct linear_scale *scales;
	int error; /* the rules return none, so -ENOMEM is kept here for their caller */
};
