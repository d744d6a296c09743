/* SPDX-License-Identifier: MIT */
/*
 * A long poll is a request that a healthy service holds until it has news, or until a timeout. Only
 * its length shows it, so the less that is known of a wait, the shorter a poll that is allowed for.
 */
#pragma once

#include "diagnosis/service.h"

/* Takes the requests that no finding counts out of the @service's figures. */
void leave_out_long_polls(struct service *service);

/* The time of the remaining requests that are long enough to be polls. */
u64 possible_polls_ns(const struct service *service);

/* The time of the remaining requests that also end, or stand out from the rest, as polls do. */
u64 likely_polls_ns(const struct service *service);
