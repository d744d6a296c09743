// SPDX-License-Identifier: MIT
/*
 * Steps are separated by "->" or a line end, alternatives by a comma, and a probe's parts by a
 * colon. None of those is a separator inside quotes or brackets, and "::" and a C++ operator are
 * part of a name. Inside quotes, \xNN stands for any byte.
 */
#include "names/probe_spec.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "account/chain.h"
#include "util/name.h"
#include "util/text.h"

#define MAX_PARTS 4
#define KINDS "usdt, uprobe, uretprobe, kprobe, kretprobe or tracepoint"
#define EXAMPLE "write it like 'uprobe:f -> kprobe:a,kprobe:b -> uretprobe:f'"

static const struct {
	const char *name;
	const char *short_name;
	const char *usage;
	bool has_path;
	bool has_group;
} kinds[] = {
	[SPEC_USDT] = { "usdt", "U", "write it as usdt:[PATH:]PROVIDER:NAME", true, true },
	[SPEC_UPROBE] = { "uprobe", "u", "write it as uprobe:[PATH:]FUNC", true },
	[SPEC_URETPROBE] = { "uretprobe", "ur", "write it as uretprobe:[PATH:]FUNC", true },
	[SPEC_KPROBE] = { "kprobe", "k", "write it as kprobe:FUNC" },
	[SPEC_KRETPROBE] = { "kretprobe", "kr", "write it as kretprobe:FUNC" },
	[SPEC_TRACEPOINT] = { "tracepoint", "t", "write it as tracepoint:GROUP:EVENT", false,
			      true },
};

struct parser {
	const char *start;
	const char *at;
	const char *end;
	const char *origin;
	struct error *error;
};

/* The length of @text if the input continues with it, or else 0. */
static size_t starts(const struct parser *parser, const char *text)
{
	size_t length = strlen(text);

	return (size_t)(parser->end - parser->at) >= length && !memcmp(parser->at, text, length) ?
		       length :
		       0;
}

/*
 * The length of the blank at the parser's position, or 0. Blanks include the invisible characters
 * that editors and web pages leave: a byte order mark, and no-break and zero-width spaces.
 */
static size_t blank_length(const struct parser *parser)
{
	static const char *const blanks[] = {
		" ", "\t", "\f", "\v", "\x1a", "\xc2\xa0", BYTE_ORDER_MARK, "\xe2\x80\x8b"
	};
	size_t length = 0;

	if (parser->at != parser->end && ' ' < *parser->at && *parser->at < 0x7f)
		return 0;
	for (size_t i = 0; !length && i < ARRAY_SIZE(blanks); i++)
		length = starts(parser, blanks[i]);
	return length;
}

static bool at_line_end(const struct parser *parser)
{
	return parser->at == parser->end || *parser->at == '\n' || *parser->at == '\r';
}

static int fail(const struct parser *parser, const char *where, const char *remedy,
		const char *cause)
{
	unsigned int line = 1, column = 1;

	for (const char *at = parser->start; at < where; at++) {
		if (*at == '\n' || (*at == '\r' && (at + 1 == parser->end || at[1] != '\n'))) {
			line++;
			column = 1;
		} else {
			column += (*at & 0xc0) != 0x80;
		}
	}
	return error_set(parser->error, -EINVAL, remedy, "%s, line %u, column %u: %s",
			 parser->origin, line, column, cause);
}

/* Skips blanks, comments and line ends. */
static void skip_space(struct parser *parser)
{
	while (parser->at < parser->end) {
		size_t blank = blank_length(parser);

		if (*parser->at == '#')
			while (!at_line_end(parser))
				parser->at++;
		else if (blank)
			parser->at += blank;
		else if (at_line_end(parser))
			parser->at++;
		else
			break;
	}
}

struct part_reader {
	char *out;
	char *limit;
	char *trimmed_end;     /* just past the last byte that is not a blank */
	int brackets;	       /* how many ( and < are open */
	const char *group_end; /* of the [...] or {...} that was last entered, or NULL */
	bool quoted;
	bool had_quotes;
};

static bool ends_part(const struct parser *parser, const struct part_reader *reader)
{
	if (at_line_end(parser))
		return true;
	if (reader->group_end && parser->at < reader->group_end)
		return false;
	return !reader->quoted && !reader->brackets &&
	       (*parser->at == ',' || *parser->at == '#' || starts(parser, "->") ||
		(*parser->at == ':' && !starts(parser, "::")));
}

/*
 * Returns what follows the bracket that closes the [ or { at the parser's position, or NULL. A glob
 * may leave one open, so it only counts as a bracket if it is closed on the same line.
 */
static const char *find_group_end(const struct parser *parser)
{
	int open = (unsigned char)*parser->at, close = open == '[' ? ']' : '}', depth = 0;

	for (const char *at = parser->at;
	     at < parser->end && at - parser->at < MAX_PROBE_SIZE && !strchr("\r\n\"", *at); at++) {
		depth += (*at == open) - (*at == close);
		if (!depth)
			return at + 1;
	}
	return NULL;
}

/*
 * How many bytes to copy as one token. The bytes of "::" and of a C++ operator's name must not be
 * read as separators or brackets.
 */
static size_t token_length(const struct parser *parser)
{
	size_t length = name_operator_length(parser->start, parser->at, parser->end);
	const char *after = parser->at + length;

	if (!length)
		return starts(parser, "::") ? 2 : 1;
	/* In "u:operator->u:f" and "u:operator,u:f", "operator" is a C function's name. */
	if (strchr(",-", parser->at[strlen("operator")]) && after < parser->end &&
	    isalpha((unsigned char)*after))
		return 1;
	return length;
}

/* The byte that the \xNN at the parser's position stands for, or 0 if there is none. */
static char escaped_byte(const struct parser *parser)
{
	return (char)(parser->end - parser->at < 4 ? 0 : text_escaped_byte(parser->at));
}

static void note_brackets(const struct parser *parser, struct part_reader *reader)
{
	char byte = *parser->at;

	if (byte == '(' || byte == '<')
		reader->brackets++;
	else if (reader->brackets && (byte == ')' || byte == '>'))
		reader->brackets--;
	else if ((byte == '[' || byte == '{') &&
		 (!reader->group_end || parser->at >= reader->group_end))
		reader->group_end = find_group_end(parser);
}

/* Copies one part, without its quotes or the blanks around it. */
static int read_part(struct parser *parser, struct part_reader *reader)
{
	const char *began = parser->at;
	char *first = reader->out;

	for (reader->trimmed_end = first; !ends_part(parser, reader);) {
		size_t blank = reader->quoted ? 0 : blank_length(parser),
		       length = token_length(parser);
		char byte = *parser->at;

		if (reader->out + length >= reader->limit)
			return fail(parser, began, "use a glob",
				    "a probe is longer than the limit of 1024 bytes");
		if (!blank && ((unsigned char)byte < ' ' || byte == 0x7f))
			return fail(parser, parser->at, "save it as plain text in UTF-8",
				    "a control character");
		if (blank) {
			length = blank;
			if (reader->out > first)
				*reader->out++ = ' ';
		} else if (byte == '"') {
			reader->quoted = !reader->quoted;
			reader->had_quotes = true;
		} else if (reader->quoted && escaped_byte(parser)) {
			length = strlen("\\xNN");
			*reader->out++ = escaped_byte(parser);
			reader->trimmed_end = reader->out;
		} else {
			reader->trimmed_end = reader->out =
				mempcpy(reader->out, parser->at, length);
			if (!reader->quoted)
				note_brackets(parser, reader);
		}
		parser->at += length;
	}
	if (reader->quoted || reader->brackets)
		return fail(parser, began,
			    "close it, or put a name with a stray bracket in double quotes",
			    "a quote or a bracket is left open");
	*reader->trimmed_end = '\0';
	reader->out = reader->trimmed_end + 1;
	return 0;
}

/* The index in kinds[] for a full or short name, or ARRAY_SIZE(kinds) if it is unknown. */
static size_t kind_named(const char *name)
{
	size_t kind = 0;

	while (kind < ARRAY_SIZE(kinds) && strcmp(name, kinds[kind].name) != 0 &&
	       strcmp(name, kinds[kind].short_name) != 0)
		kind++;
	return kind;
}

/* Checks the @count @parts of one probe, and fills @spec from them. */
static int fill_spec(const struct parser *parser, const char *began, struct probe_spec *spec,
		     char *const *parts, size_t count, bool second_quoted)
{
	char cause[128], *end;
	size_t kind = kind_named(parts[0]), least;

	text_format(cause, sizeof(cause), "%s is no kind of probe", parts[0]);
	if (kind == ARRAY_SIZE(kinds))
		return fail(parser, began, *parts[0] ? "begin a probe with " KINDS : EXAMPLE,
			    *parts[0] ? cause : "a probe is missing");
	least = 2 + kinds[kind].has_group;
	/* "uprobe:f uprobe:g" would pass for the function g in a file called "f uprobe". */
	if (count < least || count > least + kinds[kind].has_path ||
	    (count > least && !second_quoted && strrchr(parts[1], ' ') &&
	     kind_named(strrchr(parts[1], ' ') + 1) < ARRAY_SIZE(kinds)))
		return fail(
			parser, began, kinds[kind].usage,
			count < least ?
				"this probe lacks a part" :
				"this probe has too many parts, or the next lacks its -> or comma");
	end = stpcpy(spec->text, kinds[kind].name);
	for (size_t i = 1; i < count; i++) {
		if (!*parts[i])
			return fail(parser, began, kinds[kind].usage,
				    "this probe has an empty part");
		end = stpcpy(stpcpy(end, ":"), parts[i]);
	}
	spec->kind = (enum spec_kind)kind;
	spec->path = count > least ? parts[1] : NULL;
	spec->group = kinds[kind].has_group ? parts[count - 2] : NULL;
	spec->name = parts[count - 1];
	return 0;
}

static int read_probe(struct parser *parser, struct vec *step)
{
	struct probe_spec *spec = vec_push_new(step, sizeof(*spec));
	const char *began = parser->at;
	struct part_reader reader;
	char *parts[MAX_PARTS + 1];
	bool second_quoted = false;
	size_t count = 0;

	if (!spec)
		return error_no_memory(parser->error);
	if (step->count > MAX_ALTERNATIVES)
		return fail(parser, began, "use a glob",
			    "a step has more than the limit of 16 alternatives");
	reader = (struct part_reader){ .out = spec->parts, .limit = spec->parts + MAX_PROBE_SIZE };
	do {
		parser->at += count != 0;
		parts[count++] = reader.out;
		if (read_part(parser, &reader))
			return -EINVAL;
		if (count == 2)
			second_quoted = reader.had_quotes;
	} while (count <= MAX_PARTS && starts(parser, ":") && reader.out < reader.limit);
	return fill_spec(parser, began, spec, parts, count, second_quoted);
}

int probe_steps_parse(const char *text, size_t size, const char *origin, struct vec *steps,
		      struct error *error)
{
	struct parser parser = {
		.start = text, .at = text, .end = text + size, .origin = origin, .error = error
	};
	struct vec *step = NULL;
	bool needs_probe = false; /* a separator has been read, so a probe must follow */

	if (size > MAX_SPECS_SIZE)
		return error_set(error, -EINVAL, "check that it is the right file",
				 "%s is longer than the limit of 64 KiB", origin);
	parser.start = parser.at += starts(&parser, BYTE_ORDER_MARK);
	for (skip_space(&parser); parser.at < parser.end || needs_probe; skip_space(&parser)) {
		int result;

		if (!step && steps->count == MAX_STEPS)
			return fail(&parser, parser.at, "split it over two runs",
				    "the chain has more than the limit of 16 steps");
		step = step ? step : vec_push_new(steps, sizeof(*step));
		result = step ? read_probe(&parser, step) : error_no_memory(error);
		if (result)
			return result;
		skip_space(&parser);
		needs_probe = starts(&parser, ",") || starts(&parser, "->");
		step = starts(&parser, ",") ? step : NULL;
		parser.at += starts(&parser, ",") + starts(&parser, "->");
	}
	return 0;
}

static void step_free(void *step)
{
	vec_clear(step, free);
	free(step);
}

void probe_steps_release(struct vec *steps)
{
	vec_clear(steps, step_free);
}

bool is_probe_spec(const char *text)
{
	const char *start = text + strspn(text, " \t"), *colon = strchr(start, ':');
	char kind[16];

	if (!colon || colon[1] == ':' || colon - start >= (ptrdiff_t)sizeof(kind))
		return false;
	snprintf(kind, sizeof(kind), "%.*s", (int)(colon - start), start);
	return kind_named(kind) < ARRAY_SIZE(kinds);
}

bool probe_spec_fits(const struct probe_parts *parts)
{
	size_t length = strlen(kinds[parts->kind].name) +
			(parts->path ? 1 + strlen(parts->path) : 0) +
			(parts->group ? 1 + strlen(parts->group) : 0) + 1 + strlen(parts->name);

	/* The parser needs room for a terminator, and a blank or a quote after the last part. */
	return length + 4 < MAX_PROBE_SIZE;
}

static const char *escape_in_quotes(char byte)
{
	return byte == '"' ? "\\x22" : NULL;
}

static void write_part(FILE *file, const char *part, bool quoted)
{
	char *copy = quoted ? strdup(part) : NULL, *rest = copy;

	fputs(copy ? ":\"" : ":", file);
	if (!copy) {
		text_write(file, part, NULL);
		return;
	}
	/* A backslash in the name itself must not be read back as the start of an escape. */
	while (rest) {
		text_write(file, strsep(&rest, "\\"), escape_in_quotes);
		if (rest)
			fputs(*rest == 'x' ? "\\x5c" : "\\", file);
	}
	fputc('"', file);
	free(copy);
}

static char *write_probe(const struct probe_parts *parts, bool quote_path, bool quote_name)
{
	char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	if (!file)
		return NULL;
	fputs(kinds[parts->kind].name, file);
	if (parts->path)
		write_part(file, parts->path, quote_path);
	if (parts->group)
		write_part(file, parts->group, quote_name);
	write_part(file, parts->name, quote_name);
	return text_close(file, &text);
}

static bool reads_back(const char *text, const struct probe_parts *parts)
{
	struct parser parser = { .start = text, .at = text, .end = strchr(text, 0), .origin = "" };
	struct vec step = { 0 };
	const struct probe_spec *spec =
		!read_probe(&parser, &step) && step.count ? step.items[0] : NULL;
	bool same = spec && parser.at == parser.end && text_same(spec->path, parts->path) &&
		    text_same(spec->group, parts->group) && text_same(spec->name, parts->name);

	vec_clear(&step, free);
	return same;
}

char *probe_spec_format(const struct probe_parts *parts)
{
	/* Tries no quotes, then quotes on the path, then on the name, and last on both. */
	for (int quoting = 0; quoting < 3; quoting++) {
		char *text = write_probe(parts, quoting == 1, quoting == 2);

		if (!text || reads_back(text, parts))
			return text;
		free(text);
	}
	return write_probe(parts, true, true);
}
