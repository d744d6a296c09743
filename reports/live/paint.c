// SPDX-License-Identifier: MIT
#include "reports/live/paint.h"

#include <curses.h>
#include <math.h>

#include "util/text.h"

#define TEXT_SIZE ESCAPED_SIZE(1024)
#define LEVELS 8

/* A bar is made of letters, so that it can be read with no colour. */
static const struct {
	char letter;
	short colour;
	const char *name;
	const char *meaning;
} bands[BANDS] = {
	[BAND_RUNNING] = { '#', COLOR_GREEN, "run", "running" },
	[BAND_WAITING] = { 'w', COLOR_RED, "wait", "waiting for a CPU" },
	[BAND_THROTTLED] = { 't', COLOR_MAGENTA, "throttle", "throttled by a quota" },
	[BAND_DISK] = { 'd', COLOR_YELLOW, "disk", "on a disk, or a fault" },
	[BAND_MEMORY] = { 'm', COLOR_MAGENTA, "memory", "short of memory" },
	[BAND_LOCK] = { 'l', COLOR_CYAN, "lock", "on a lock" },
	[BAND_PEER] = { 'p', COLOR_BLUE, "peer", "waiting for a peer" },
	[BAND_QUEUED] = { 'q', COLOR_RED, "queue", "a request in a queue" },
	[BAND_OTHER] = { 'o', COLOR_WHITE, "other", "any other sleep but idle" },
};

void paint_prepare(struct terminal_style style)
{
	for (enum band band = 0; style.colour && band < BANDS; band++)
		init_pair((short)(band + 1), COLOR_BLACK, bands[band].colour);
}

static char *escape(const struct brush *brush, char out[TEXT_SIZE], const char *text)
{
	char escaped[TEXT_SIZE], *end = out;

	if (brush->style.utf8)
		return text_escape(out, TEXT_SIZE, text);
	text_escape(escaped, sizeof(escaped), text);
	for (const char *at = escaped; *at && end + sizeof("\\xNN") < out + TEXT_SIZE; at++)
		end += sprintf(end, *at & 0x80 ? "\\x%02x" : "%c", (unsigned char)*at);
	*end = '\0';
	return out;
}

/* @text is escaped already. */
static void put(struct brush *brush, unsigned int attributes, const char *text)
{
	if (brush->y < LINES && brush->x < COLS) {
		attrset(attributes);
		mvaddnstr(brush->y, brush->x, text, (int)text_fit(text, COLS - brush->x));
	}
	brush->x += text_width(text);
}

void paint_text(struct brush *brush, unsigned int attributes, const char *text)
{
	put(brush, attributes, escape(brush, (char[TEXT_SIZE]){ 0 }, text));
}

static void pad_to(struct brush *brush, unsigned int attributes, int x)
{
	while (brush->x < x)
		put(brush, attributes, " ");
}

void paint_cell(struct brush *brush, unsigned int attributes, const char *text, int width,
		bool right)
{
	char escaped[TEXT_SIZE], ending[TEXT_SIZE + 1] = "";
	int end = brush->x + width;

	escape(brush, escaped, text);
	if (text_width(escaped) > width) {
		snprintf(ending, sizeof(ending), "+%s", text_fit_end(escaped, (width - 1) / 3));
		escaped[text_fit(escaped, width - text_width(ending))] = '\0';
	}
	if (right && !*ending)
		pad_to(brush, attributes, end - text_width(escaped));
	put(brush, attributes, escaped);
	put(brush, attributes, ending);
	pad_to(brush, attributes, end);
}

void paint_paragraph(struct brush *brush, unsigned int attributes, const char *text, int indent,
		     int most_lines)
{
	char escaped[TEXT_SIZE], *rest = escape(brush, escaped, text), line[TEXT_SIZE];

	for (; *rest && most_lines > 0; most_lines--) {
		size_t length = text_fit(rest, COLS - indent);
		bool is_cut = rest[length] && most_lines == 1;
		const char *space;

		if (is_cut)
			length = text_fit(rest, COLS - indent - (int)strlen("..."));
		space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
		length = space ? (size_t)(space - rest) : length;
		snprintf(line, sizeof(line), "%.*s%s", (int)length, rest, is_cut ? "..." : "");
		brush->x = indent;
		put(brush, attributes, line);
		paint_new_line(brush);
		rest += length + strspn(rest + length, " ");
	}
}

static void put_band(struct brush *brush, enum band band)
{
	put(brush, brush->style.colour ? COLOR_PAIR(band + 1) : 0,
	    (char[]){ bands[band].letter, '\0' });
}

void paint_bar(struct brush *brush, const u64 band_ns[BANDS], u64 whole_ns, int width)
{
	int start = brush->x;
	double ns = 0;

	for (enum band band = 0; band < BANDS; band++) {
		ns += (double)band_ns[band];
		while (brush->x - start <
		       fmin(round(ns * width / (double)max_u64(whole_ns, 1)), width))
			put_band(brush, band);
	}
	brush->x = start + width;
}

void paint_legend(struct brush *brush, bool in_full)
{
	int column = COLS / 3;

	for (enum band band = 0; band < BANDS; band++) {
		if (in_full && band && band % 3 == 0)
			paint_new_line(brush);
		if (in_full)
			brush->x = (int)band % 3 * column;
		put_band(brush, band);
		put(brush, 0, " ");
		put(brush, 0, in_full ? bands[band].meaning : bands[band].name);
		put(brush, 0, "  ");
	}
}

void paint_level(struct brush *brush, unsigned int attributes, double part, double whole)
{
	static const char *const levels[2][LEVELS + 1] = {
		{ " ", "_", ".", "-", "=", "+", "*", "%", "#" },
		{ " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
	};
	double height = whole > 0 ? fmin(part / whole, 1) * LEVELS : 0;

	put(brush, attributes, levels[brush->style.utf8][height < 0.1 ? 0 : (int)ceil(height)]);
}
