/* SPDX-License-Identifier: MIT */
/* Moving the kernel's distributions to the ledger. */
#ifndef BPF_HOST_LATENCY_H
#define BPF_HOST_LATENCY_H

#include "bpf/host/core.h"

/* All zeros is one that has read nothing. */
struct latency_reader {
	struct core_latency *seen; /* each slot as it was last read */
};

/* Reads a buffer that hooks no longer choose. Returns 0 or -ENOMEM. */
int latency_collect(struct latency_reader *reader, const struct core *core, int buffer,
		    struct ledger *ledger);

void latency_reader_release(struct latency_reader *reader);

#endif
