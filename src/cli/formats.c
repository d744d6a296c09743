// SPDX-License-Identifier: MIT
#include "cli/formats.h"

#include <string.h>

#include "reports/reports.h"
#include "util/text.h"

static const struct report_ops *const formats[] = { &text_report, &json_report, &csv_report,
						    &stap_report };

/* File name endings that choose the format, whatever --format says. */
static const struct {
	const char *ending;
	const struct report_ops *format;
} endings[] = {
	{ ".txt", &text_report },    { ".jsonl", &json_report }, { ".csv", &csv_report },
	{ ".prom", &prom_report },   { ".html", &html_report },	 { ".folded", &folded_report },
	{ ".pb.gz", &pprof_report }, { ".json", &json_report },	 { ".ndjson", &json_report },
};

/* Endings that choose no format but suggest one. procstat warns if the file gets another. */
static const struct lookalike {
	const char *endings;		 /* with spaces between them */
	const struct report_ops *format; /* the one that meets the expectation, if any does */
	const char *shortfall;
	const char *remedy;
} lookalikes[] = {
	{ ".jsonlines .ldjson .jl", &json_report, "which cannot be replayed",
	  "for JSON, end the name in .jsonl or give --format json" },
	{ ".htm .xhtml", &html_report, "not HTML", "for a page, end the name in .html" },
	{ ".prometheus .metrics .openmetrics .om", &prom_report, "not metrics",
	  "for Prometheus, end the name in .prom" },
	{ ".fold .collapsed .stacks", &folded_report, "not folded stacks",
	  "for those, end the name in .folded" },
	{ ".stap", &stap_report, "not the stap layout", "for that, give --format stap" },
	{ ".tsv .xls .xlsx .ods", NULL, "not what its name says",
	  "for a spreadsheet, end the name in .csv" },
	{ ".svg .png .pdf", NULL, "not what its name says",
	  "for charts and a flame graph, end the name in .html" },
	{ ".pprof .pb .prof", &pprof_report, "not a pprof profile",
	  "for that, end the name in .pb.gz" },
	{ ".xml .yaml .yml .toml .parquet .sqlite .db .pftrace", NULL, "not what its name says",
	  "for a program to read, end the name in .jsonl or .csv" },
	{ ".gz .tgz .bz2 .xz .zst .lz4 .zip", NULL, "and is not compressed",
	  "choose a format with --format, and pipe -o - into the compressor" },
};

static const char *ending_of(const char *path)
{
	const char *name = text_basename(path), *ending = strrchr(name, '.');

	if (ending && ending - name >= 3 && !strcasecmp(ending - 3, ".pb.gz"))
		return ending - 3;
	return ending ? ending : "";
}

static const struct report_ops *format_for_run(const struct options *options, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (!strcasecmp(ending_of(path), endings[i].ending))
			return endings[i].format;
	for (size_t i = 0; options->format && i < ARRAY_SIZE(formats); i++)
		if (!strcmp(options->format, formats[i]->name))
			return formats[i];
	return &text_report;
}

const struct report_ops *format_of(const struct options *options, const char *path)
{
	const struct report_ops *format = format_for_run(options, path);

	if (options->compare && format == &text_report)
		return &comparison_text_report;
	return options->compare && format == &html_report ? &comparison_html_report : format;
}

static const struct lookalike *lookalike_of(const char *path)
{
	const char *ending = ending_of(path);

	for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++)
		if (text_lists(lookalikes[i].endings, ending, strlen(ending)))
			return &lookalikes[i];
	return NULL;
}

void formats_warn(const struct options *options)
{
	/* --format text is the way to say that text is meant, whatever the name. */
	bool text_is_meant = options->format && !strcmp(options->format, text_report.name);
	bool format_used = !options->format || !options->outputs.count;
	const char *path;

	vec_for_each(path, &options->outputs) {
		const struct report_ops *format = format_for_run(options, path);
		const struct lookalike *lookalike = lookalike_of(path);

		if (options->format && !strcmp(options->format, format->name))
			format_used = true;
		if (lookalike && lookalike->format != format && !text_is_meant)
			notice("%s gets the %s format, %s; %s", path, format->name,
			       lookalike->shortfall, lookalike->remedy);
	}
	if (!format_used)
		notice("--format %s is not used, as the ending of each -o chooses another format; change an ending, or add -o -",
		       options->format);
}
