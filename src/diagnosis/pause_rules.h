/* SPDX-License-Identifier: MIT */
/* The rule for requests whose thread pauses of its own accord: on a timer, or for a child. */
#pragma once

#include "diagnosis/request_rules.h"

struct finding find_sleep(const struct evidence *evidence);

/* The longer of those two parts of a @service's requests. */
struct activity pause_of(const struct evidence *evidence, const struct service *service);

/* The time of the requests of about @poll_ns or more, which may be long polls. */
u64 possible_polls_ns(const struct service *service, u64 poll_ns);
