// The page is whole without this, which sorts tables, folds trees, and zooms, searches and redraws
// flame graphs.
"use strict";

/**
 * @param {HTMLElement} element
 * @param {() => void} action
 */
function onPress(element, action) {
	element.tabIndex = 0;
	element.addEventListener("click", action);
	element.addEventListener("keydown", (event) => event.key === "Enter" && action());
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 */
function variable(element, name) {
	return Number(element.style.getPropertyValue(name));
}

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {HTMLElement} a
 * @param {HTMLElement} b
 */
function compareCells(a, b) {
	return a.dataset.v ? Number(a.dataset.v) - Number(b.dataset.v) :
		collator.compare(a.textContent ?? "", b.textContent ?? "");
}

/** @param {HTMLTableElement} table */
function makeSortable(table) {
	const headings = [...table.rows[0].cells], body = table.tBodies[0];

	headings.forEach((heading, at) => onPress(heading, () => {
		const was = heading.getAttribute("aria-sort");
		const up = was ? was === "descending" : heading.classList.contains("note");
		const rows = [...body.rows];

		headings.forEach((other) => other.removeAttribute("aria-sort"));
		heading.setAttribute("aria-sort", up ? "ascending" : "descending");
		rows.sort((a, b) => (up ? 1 : -1) * compareCells(a.cells[at], b.cells[at]));
		rows.forEach((row) => body.append(row));
	}));
}

/** @param {HTMLTableElement} table */
function makeFoldable(table) {
	const rows = [...table.tBodies[0].rows];
	const names = rows.map((row) => row.cells[row.cells.length - 1]);
	const depths = names.map((name) => variable(name, "--d"));
	const isFolded = (/** @type {number} */ at) => names[at].getAttribute("aria-expanded") === "false";

	names.forEach((name, at) => {
		if (!(depths[at + 1] > depths[at]))
			return;
		name.setAttribute("aria-expanded", "true");
		onPress(name, () => {
			let foldedAt = Infinity;

			name.setAttribute("aria-expanded", String(isFolded(at)));
			rows.forEach((row, each) => {
				row.hidden = depths[each] > foldedAt;
				if (!row.hidden)
					foldedAt = isFolded(each) ? depths[each] : Infinity;
			});
		});
	});
}

/** @param {HTMLElement} flame */
function makeZoomable(flame) {
	/** @type {?HTMLElement} */
	let zoomed = null;

	flame.addEventListener("click", ({ target }) => {
		zoomed = target instanceof HTMLButtonElement && target !== zoomed ? target : null;
		flame.style.setProperty("--from", String(zoomed ? variable(zoomed, "--x") : 0));
		flame.style.setProperty("--span", String(zoomed ? variable(zoomed, "--w") : 1));
	});
}

/**
 * Marks the frames whose names contain the text, and returns their share of the graph.
 * @param {Element} flame
 * @param {string} text
 */
function markFrames(flame, text) {
	const found = [...flame.querySelectorAll("button")].filter((frame) =>
		frame.classList.toggle("found", !!text && (frame.textContent ?? "").toLowerCase().includes(text)));
	let share = 0, reached = 0;

	// A frame below another that was found adds nothing.
	for (const frame of found.sort((a, b) => variable(a, "--x") - variable(b, "--x"))) {
		const left = variable(frame, "--x"), right = left + variable(frame, "--w");

		share += Math.max(0, right - Math.max(left, reached));
		reached = Math.max(reached, right);
	}
	return share;
}

/** @param {Element} graphs */
function makeSearchable(graphs) {
	const box = Object.assign(document.createElement("input"),
		{ type: "search", placeholder: "Find a function", ariaLabel: "Find a function" });
	const result = document.createElement("output");

	graphs.querySelector(":scope > section, :scope > p")?.before(box, result);
	graphs.addEventListener("input", () => {
		const shown = [...graphs.querySelectorAll(".flame")].find((flame) => flame.clientHeight);
		const share = shown ? markFrames(shown, box.value.toLowerCase()) : 0;

		result.value = box.value && `${(100 * share).toFixed(1)}% of the time`;
	});
}

/**
 * Lays a graph out anew from its time in some of the charts' columns. A frame's data has its parent's
 * number, which is lower than its own, and then pairs of a column and its self time there.
 * @param {HTMLElement} flame
 * @param {number} first
 * @param {number} last
 */
function redrawFlame(flame, first, last) {
	const root = { total: 0, left: 0 };
	const frames = [...flame.querySelectorAll("button")].map((button) => {
		const [parent, ...times] = (button.dataset.t ?? "-1").split(" ").map(Number);
		let total = 0;

		for (let at = 0; at < times.length; at += 2)
			total += times[at] >= first && times[at] <= last ? times[at + 1] : 0;
		return { button, parent, total, left: 0, depth: variable(button, "--d") };
	});

	for (const frame of [...frames].reverse())
		(frames[frame.parent] ?? root).total += frame.total;
	for (const frame of [...frames].sort((a, b) => a.depth - b.depth || b.total - a.total)) {
		const parent = frames[frame.parent] ?? root, width = frame.total / (root.total || 1);

		// From here on, a parent's left is where its next child goes.
		frame.left = parent.left;
		parent.left += width;
		frame.button.hidden = !frame.total;
		frame.button.style.setProperty("--x", String(frame.left));
		frame.button.style.setProperty("--w", String(width));
		frame.button.title = `${frame.button.textContent}\n${(frame.total / 1000).toFixed(1)}ms (${(100 * width).toFixed(2)}%)`;
	}
	flame.style.setProperty("--from", "0");
	flame.style.setProperty("--span", "1");
}

/**
 * Lets two sliders, or a drag across any chart, choose the stretch of time that the graphs show.
 * @param {HTMLElement} graphs
 */
function makeChoosable(graphs) {
	const ends = (graphs.dataset.ends ?? "").split(" ");
	const charts = [...document.querySelectorAll(".charts svg")].map((svg) => [...svg.querySelectorAll("rect")]);
	const row = Object.assign(document.createElement("p"), { className: "stretch" });
	const shown = document.createElement("span");
	const sliders = ["From", "To"].map((ariaLabel) =>
		Object.assign(document.createElement("input"), { type: "range", max: ends.length - 1, ariaLabel }));
	let pressed = -1;

	/** @param {number[]} columns */
	function show(...columns) {
		const first = Math.min(...columns), last = Math.max(...columns), all = last - first === ends.length - 1;

		sliders.forEach((slider, at) => slider.valueAsNumber = columns[at]);
		shown.textContent = all ? "The whole run. Drag across a chart to choose a stretch." :
			`From ${ends[first - 1] ?? "0"} to ${ends[last]}.`;
		charts.forEach((rects) => rects.forEach((rect, at) =>
			rect.classList.toggle("chosen", !all && at >= first && at <= last)));
		return [first, last];
	}

	/** @param {number[]} columns */
	function choose(...columns) {
		const [first, last] = show(...columns);

		graphs.querySelectorAll(".flame").forEach((flame) =>
			flame instanceof HTMLElement && redrawFlame(flame, first, last));
	}

	row.append(...sliders, shown);
	graphs.before(row);
	row.addEventListener("input", () => choose(...sliders.map((slider) => slider.valueAsNumber)));
	charts.forEach((rects) => rects.forEach((rect, at) => {
		rect.addEventListener("pointerdown", () => show(pressed = at, at));
		rect.addEventListener("pointerenter", () => pressed < 0 || show(pressed, at));
	}));
	document.addEventListener("pointerup", () => {
		if (pressed >= 0)
			choose(...sliders.map((slider) => slider.valueAsNumber));
		pressed = -1;
	});
	document.body.classList.add("choosable");
	show(0, ends.length - 1);
}

document.querySelectorAll(".graphs").forEach(makeSearchable);
document.querySelectorAll(".graphs[data-ends]").forEach((graphs) => graphs instanceof HTMLElement && makeChoosable(graphs));
for (const element of document.querySelectorAll(".sortable, .tree, .flame")) {
	if (element instanceof HTMLTableElement)
		(element.matches(".tree") ? makeFoldable : makeSortable)(element);
	else if (element instanceof HTMLElement)
		makeZoomable(element);
}
