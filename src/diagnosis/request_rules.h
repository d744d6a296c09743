/* SPDX-License-Identifier: MIT */
/* The rules that start from requests. docs/findings.md states them for users. */
#pragma once

#include "diagnosis/finding.h"

#define MAX_PATH_HOPS 8

struct finding find_queue(const struct evidence *evidence);
struct finding find_peer(const struct evidence *evidence);

/*
 * Finds the service whose requests wait longest in a way that looks idle, as @wait_ns measures it.
 * The wait must be @least_ns for each request.
 */
struct finding find_idle_requests(const struct evidence *evidence,
				  u64 (*wait_ns)(const struct evidence *, const struct service *),
				  u64 least_ns);

/* A service, the service that it waits for, and so on. No service is in it twice. */
struct path {
	const struct service *hops[MAX_PATH_HOPS];
	size_t count;
	bool ends_at_peer; /* the last one waits for a peer that is not a further hop */
	bool ends_outside; /* the last one's requests are a small part of the calls to it */
};

struct path path_from(const struct evidence *evidence, const struct service *service);

/* What a service mostly did during its requests, apart from waiting for peers. */
struct activity {
	enum call_part part;
	u64 ns;		  /* 0 if that is not known */
	bool of_requests; /* otherwise it is the time of all threads of the service's name */
};

struct activity activity_of(const struct evidence *evidence, const struct service *service);

/* The service that has the most request time in @part, if that is a large share of it; or NULL. */
const struct service *service_slowed_by(const struct evidence *evidence, const char *part, u64 *ns);
