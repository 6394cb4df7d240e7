// Hovering and sorting. The page is whole without this, and every figure here comes ready-made.

/**
 * What a chart says about its cells: `Hover` in chart.rs.
 * @typedef {object} Hover
 * @property {string[]} rows
 * @property {string[]} columns
 * @property {string[]} names
 * @property {Record<string, string[] | undefined>} cells
 * @property {string} empty
 */

const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));
const cursor = element("i");
cursor.className = "cursor";

/** @param {string} tag */
function element(tag, text = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function hideTip() {
  tip.hidden = true;
  cursor.remove();
}

/** @param {HTMLElement} plot */
function makeHoverable(plot) {
  const { width, height } = /** @type {SVGSVGElement} */ (plot.querySelector("svg")).viewBox.baseVal;
  /** @type {Hover | undefined} */
  let parsed;
  let [row, column] = [0, 0];

  /** @type {(wantedRow: number, wantedColumn: number, pointer?: PointerEvent) => void} */
  const show = (wantedRow, wantedColumn, pointer) => {
    parsed ??= /** @type {Hover} */ (JSON.parse(plot.querySelector("script")?.textContent ?? ""));
    const { rows, columns, names, cells, empty } = parsed;
    row = clamp(Math.floor(wantedRow), 0, rows.length - 1);
    column = clamp(Math.floor(wantedColumn), 0, columns.length - 1);
    const title = element("b", [rows[row], columns[column]].filter(Boolean).join(", "));
    const lines = cells[`${row},${column}`]?.flatMap((value, at) => [
      element("span", names[at]),
      element("data", value),
    ]);
    tip.replaceChildren(title, ...(lines ?? [element("span", empty)]));
    tip.hidden = false;

    const edges = [row / height, 1 - (column + 1) / width, 1 - (row + 1) / height, column / width];
    cursor.style.inset = edges.map((edge) => `${100 * Math.max(edge, 0)}%`).join(" ");
    plot.append(cursor);
    const cell = cursor.getBoundingClientRect();
    const [x, y] = pointer ? [pointer.clientX, pointer.clientY] : [cell.right, cell.bottom];
    const { clientWidth, clientHeight } = document.documentElement;
    tip.style.left = `${clamp(x + 14, 4, clientWidth - tip.offsetWidth - 4)}px`;
    tip.style.top = `${y + tip.offsetHeight + 20 < clientHeight ? y + 16 : y - tip.offsetHeight - 12}px`;
  };

  /** @param {PointerEvent} event */
  const point = (event) => {
    const box = plot.getBoundingClientRect();
    show(((event.clientY - box.top) / box.height) * height, ((event.clientX - box.left) / box.width) * width, event);
  };

  plot.tabIndex = 0;
  plot.addEventListener("pointermove", point);
  plot.addEventListener("pointerdown", point);
  // A finger leaves as soon as it is lifted, before there was time to read.
  plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideTip());
  plot.addEventListener("blur", hideTip);
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (step) {
      event.preventDefault();
      show(row + step[0], column + step[1]);
    } else hideTip();
  });
}

/** @param {HTMLTableCellElement} heading */
function sortBy(heading) {
  const table = /** @type {HTMLTableElement} */ (heading.closest("table"));
  const isNumber = heading.classList.contains("number");
  // Numbers start with the largest, and text with A.
  const falling = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
  for (const other of table.querySelectorAll("th")) other.ariaSort = null;
  heading.ariaSort = falling ? "descending" : "ascending";
  const { compare } = new Intl.Collator("en", { numeric: true });
  const rows = [...table.tBodies[0].rows].sort((...pair) => {
    const [a, b] = pair.map((row) => row.cells[heading.cellIndex]);
    const order = isNumber ? Number(a.dataset.value) - Number(b.dataset.value) : compare(a.textContent, b.textContent);
    return falling ? -order : order;
  });
  table.tBodies[0].append(...rows);
}

for (const plot of document.querySelectorAll(".plot")) makeHoverable(/** @type {HTMLElement} */ (plot));
for (const heading of document.querySelectorAll("th")) {
  heading.replaceChildren(element("button", heading.textContent));
  heading.addEventListener("click", () => sortBy(heading));
}
addEventListener("scroll", hideTip);
