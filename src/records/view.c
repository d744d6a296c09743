// SPDX-License-Identifier: MIT
#include "records/view.h"

#include <stdarg.h>

int view_put_records(const struct view *view, const struct view_context *context,
		     struct timeframe timeframe)
{
	const struct aggregate *aggregate = &context->ledger->aggregates[view->entries.aggregate];
	bool total = timeframe.scope == SCOPE_TOTAL;
	const struct aggregate_entry *entry;

	if (!view->entries.fill)
		return view->put_records ? view->put_records(context, timeframe) : 0;
	vec_for_each(entry, aggregate_entries(aggregate, total)) {
		struct record record = { view->types[0], .timeframe = timeframe };

		if (ledger_omits(context->ledger, entry->key.process, total))
			continue;
		view->entries.fill(&record, context, &entry->key, entry_sums(entry, total));
		sink_put(context->sink, &record);
	}
	return 0;
}

void put_sentence(const struct presenter_context *context, enum type_id id, const char *format, ...)
{
	static const struct field fields[] = { { F_text, FIELD_TEXT } };
	struct record_type type = RECORD_TYPE(id, fields);
	char text[1024] = "";
	struct record record = { &type, .timeframe.scope = context->scope,
				 .values = { value_text(text) } };
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	sink_put(context->sink, &record);
}

struct open_presenter {
	const struct presenter *presenter;
	struct presenter_context context;
	max_align_t state[];
};

int presenters_add(struct vec *presenters, const struct presenter *presenter,
		   struct presenter_context context)
{
	struct open_presenter *open;

	if (!presenter->put)
		return 0;
	open = vec_push_new(presenters, sizeof(*open) + presenter->state_size);
	if (!open)
		return -ENOMEM;
	open->presenter = presenter;
	open->context = context;
	open->context.state = open->state;
	return 0;
}

int presenters_put(const struct vec *presenters, const struct record *record)
{
	bool of_interval =
		record->timeframe.scope == SCOPE_INTERVAL || record_is(record, T_interval);
	struct open_presenter *open;

	vec_for_each(open, presenters) {
		open->context.scope = of_interval ? SCOPE_INTERVAL : SCOPE_TOTAL;
		if (open->presenter->put(&open->context, record))
			return -ENOMEM;
	}
	return 0;
}

void presenters_clear(struct vec *presenters)
{
	struct open_presenter *open;

	vec_for_each(open, presenters) {
		if (open->presenter->release)
			open->presenter->release(open->state);
	}
	vec_clear(presenters, free);
}
