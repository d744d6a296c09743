/* SPDX-License-Identifier: MIT */
/* One walk over the machine's descriptors, which finds the listeners and members' open sockets. */
#pragma once

#include "bpf/host/core.h"
#include "bpf/host/request_listeners.h"

/* Set `proc`, and zero the rest. */
struct socket_scan {
	int proc;
	struct listeners listeners;
	struct map wanted;     /* the ports and paths whose listeners are kept */
	struct map namespaces; /* by inode number */
	int failure;	       /* of reading a namespace's addresses, which a match does */
};

/* These two return 0 or a negative errno. */
int socket_scan_want(struct socket_scan *scan, const struct socket_address *address);
int socket_scan_run(struct socket_scan *scan, const struct core *core);

void socket_scan_release(struct socket_scan *scan);
