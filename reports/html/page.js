// The page is whole without this, which sorts tables, folds trees and zooms and searches flame graphs.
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

document.querySelectorAll(".graphs").forEach(makeSearchable);
for (const element of document.querySelectorAll(".sortable, .tree, .flame")) {
	if (element instanceof HTMLTableElement)
		(element.matches(".tree") ? makeFoldable : makeSortable)(element);
	else if (element instanceof HTMLElement)
		makeZoomable(element);
}
