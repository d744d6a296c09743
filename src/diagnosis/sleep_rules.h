/* SPDX-License-Identifier: MIT */
/* The rule for requests whose thread sleeps of its own accord: on a timer, or for a child. */
#pragma once

#include "diagnosis/request_rules.h"

struct finding find_sleep(const struct evidence *evidence);

/* The longer of those two parts of a @service's requests. */
struct activity own_sleep_of(const struct evidence *evidence, const struct service *service);
