/* SPDX-License-Identifier: MIT */
/* The sentences about requests and peers. */
#pragma once

#include "diagnosis/draft.h"

void say_queue(const struct draft *draft);
void say_peer(const struct draft *draft);
void say_sleep(const struct draft *draft);

/* Adds how long requests took, if the call part that is named @part is a large share of that. */
void say_effect_on_requests(const struct draft *draft, const char *part);

/* How long the requests took, and their largest part if it is known. It needs no evidence. */
void say_request_summary(const struct draft *draft, const struct service *service);

/* "running", or "asleep on locks". */
void say_part(const struct draft *draft, enum call_part part);

/* "postgres[812] at 127.0.0.1:5432", or only the address. @calls is a `peer` record. */
void say_peer_name(const struct draft *draft, const struct record *calls);

/* Begins a sentence that ends with what the service did for @ns, after it had read the requests. */
void say_share_of_requests(const struct draft *draft, const struct service *service, u64 ns,
			   const char *bound);
