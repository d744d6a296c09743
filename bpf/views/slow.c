// SPDX-License-Identifier: MIT
/* The BPF maps of --slow. It has no programs of its own. */
#include "bpf/views/view.h"

const struct bpf_view slow_bpf_view = { .maps = { { "slow_sums" }, { "slow_limiters" } } };
