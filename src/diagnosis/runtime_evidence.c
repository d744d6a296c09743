// SPDX-License-Identifier: MIT
#include "diagnosis/runtime_evidence.h"

#include "records/stack.h"
#include "util/text.h"

static void note_unread(struct runtime_evidence *runtimes, const struct record *process)
{
	if (record_has(process, F_runtime_known) && !record_number(process, F_runtime_known))
		text_format(runtimes->unread, sizeof(runtimes->unread), "%s%s%s",
			    record_text(process, F_runtime),
			    record_has(process, F_runtime_version) ? " " : "",
			    record_has(process, F_runtime_version) ?
				    record_text(process, F_runtime_version) :
				    "");
}

void runtime_evidence_add(struct runtime_evidence *runtimes, const struct record *record)
{
	switch (record->type->id) {
	case T_process:
		note_unread(runtimes, record);
		break;
	case T_gc:
		runtimes->collections += record_number(record, F_count);
		runtimes->pause_ns += record_number(record, F_pause_ns);
		runtimes->collector_ns += record_number(record, F_oncpu_ns);
		break;
	case T_goroutines:
		if (!strcmp(record_text(record, F_reason), "mutex"))
			runtimes->mutex_wait_ns += record_number(record, F_total_ns);
		break;
	case T_stack:
		if (record_number(record, F_gc) && stack_is_running(record))
			runtimes->sampled_gc_ns += record_number(record, F_total_ns);
		break;
	default:
		break;
	}
}
