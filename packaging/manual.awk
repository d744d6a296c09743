# Makes the man page from procstat.1.in. A line "@docs/PAGE.md HEADING" there stands for that section
# of the docs, so that the two cannot differ.

function inline(text,    out) {
	gsub(/\\/, "\\e", text)
	gsub(/\]\([^)]*\)/, "\001", text)
	while (match(text, /\[[^][]*\001/))
		text = substr(text, 1, RSTART - 1) substr(text, RSTART + 1, RLENGTH - 2) \
			substr(text, RSTART + RLENGTH)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	while (match(text, /`|\*\*/)) {
		out = out substr(text, 1, RSTART - 1) ((in_bold = !in_bold) ? "\\fB" : "\\fR")
		text = substr(text, RSTART + RLENGTH)
	}
	return "\\&" out text
}

# A table becomes a list, with its first column for tags.
function table_row(line,    cells, count, i) {
	count = split(line, cells, / *\| */) - 1
	if (++rows == 1)
		for (i = 2; i <= count; i++)
			headings[i] = cells[i]
	if (rows <= 2)
		return
	if (count > 3 && headings[3] == "JSON")
		print ".TP\n" inline(cells[2] ", " cells[3]) "\n" inline(cells[4])
	else if (count > 3)
		print ".TP\n" inline(cells[2]) "\n" inline(cells[3]) "\n.br\n" \
			inline(headings[4] ": " cells[4])
	else
		print ".TP\n" inline(cells[2]) "\n" inline(cells[3])
}

function section(page, heading,    line, inside, found) {
	while ((getline line <page) > 0) {
		if (line ~ /^## /)
			found += inside = line == "## " heading
		else if (inside && line ~ /^\|/)
			table_row(line)
		else if (inside && line == "")
			gap = !(rows = 0)
		else if (inside) {
			if (sub(/^- /, "", line))
				print ".IP \\(bu 2"
			else if (gap)
				print ".PP"
			sub(/^ +/, "", line)
			print inline(line)
			gap = 0
		}
	}
	close(page)
	if (!found) {
		print page " has no section called " heading >"/dev/stderr"
		exit 1
	}
}

/^@docs/ {
	section(substr($1, 2), substr($0, length($1) + 2))
	next
}

{
	sub(/@VERSION@/, version)
	print
}
