// SPDX-License-Identifier: MIT
#include "cli/backends.h"

#include "bpf/source.h"

int backend_open(const char *name, const struct source_config *config, struct source **source,
		 struct error *error)
{
	return bpf_source.open(config, source, error);
}
