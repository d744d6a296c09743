// SPDX-License-Identifier: MIT
#include "cli/backends.h"

#include <string.h>

#include "bpf/host/source.h"
#include "source/composite.h"
#include "procfs/source.h"
#include "tracefs/source.h"

const struct source_ops *const backends[] = { &bpf_source, &ftrace_source, &proc_source, NULL };

int backend_open(const char *name, const struct config *config, const struct results *results,
		 struct source **source, struct error *error)
{
	bool any = !strcmp(name, "auto"), calls = config->needs & NEEDS_CALL_PATHS;
	bool ftrace_suffices = calls && !(config->needs & NEEDS_STACKS);
	struct error refusals = { 0 };
	int result = 0;

	for (const struct source_ops *const *ops = backends; *ops; ops++) {
		size_t used = strlen(refusals.cause);

		/*
		 * ftrace is needed for a call tree anyway, and BPF beside it would only add its
		 * cost.
		 */
		if (any ? ftrace_suffices && *ops != &ftrace_source :
			  strcmp(name, (*ops)->name) != 0)
			continue;
		result = calls && *ops == &bpf_source ?
				 composite_open(*ops, &ftrace_source, config, results, source,
						error) :
				 (*ops)->open(config, results, source, error);
		if (!result && used)
			notice("%s; using %s%s%s", refusals.cause, (*ops)->title,
			       *(*source)->caveats ? ": " : "", (*source)->caveats);
		else if (!result && *(*source)->caveats)
			notice("%s", (*source)->caveats);
		if (!result)
			return 0;
		/* Report every back end's cause, but only the best back end's remedy. */
		snprintf(refusals.cause + used, sizeof(refusals.cause) - used, "%s%.*s",
			 used ? "; " : "", (int)(sizeof(refusals.cause) - used), error->cause);
		if (!used || result == -ETXTBSY)
			memcpy(refusals.remedy, error->remedy, sizeof(refusals.remedy));
		/* Probes were refused for an outsider's sake, which has remedies of its own. */
		if (result == -ETXTBSY)
			break;
	}
	*error = refusals;
	return result;
}
