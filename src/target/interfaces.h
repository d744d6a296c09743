/* SPDX-License-Identifier: MIT */
/* The IP addresses of a network namespace, which /proc shows to any user. */
#pragma once

#include "util/map.h"

/*
 * Adds to @addresses each address of the network namespace of @pid. The key is the two halves of
 * a struct in6_addr, with IPv4 as ::ffff:a.b.c.d. A process that is gone has none. Returns 0 or
 * -ENOMEM.
 */
int interfaces_list(int proc, int pid, struct map *addresses);
