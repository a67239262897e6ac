// Sorting, searching and opening items. An item's detail stays an inert template until it is opened.
const table = document.getElementById("table");
const body = table.tBodies[0];
const rows = [...body.rows];
const opened = new Map(); // an item's row, and the row that holds its detail

const template = (element) => document.getElementById(`item-${element.dataset.item}`).content;

function fill(parent, element) {
  if (!parent.querySelector(".detail")) parent.append(template(element).cloneNode(true));
  return parent;
}

const announce = (element) => element.dispatchEvent(new Event("itemshown", { bubbles: true }));

function toggle(row) {
  const opening = !opened.has(row);
  row.querySelector("button").setAttribute("aria-expanded", opening);
  if (!opening) {
    opened.get(row).remove();
    opened.delete(row);
    return;
  }
  const detail = document.createElement("tr");
  fill(detail.insertCell(), row).colSpan = row.cells.length;
  opened.set(row, detail);
  row.after(detail);
  announce(detail);
}

function sort(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  table.querySelector("[aria-sort]").removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const keyed = rows.map((row) => {
    const cell = row.cells[header.cellIndex];
    return { row, key: "sort" in cell.dataset ? parseFloat(cell.dataset.sort) : cell.textContent };
  });
  keyed.sort(({ key: a }, { key: b }) =>
    // Items with no figure go last in either direction.
    typeof a === "string" ? sign * compare(a, b) : isNaN(a) - isNaN(b) || sign * (a - b) || 0,
  );
  body.replaceChildren(); // at once: removing rows one by one is quadratic
  for (const { row } of keyed) body.append(row, ...(opened.has(row) ? [opened.get(row)] : []));
}

const texts = new Map();
function search(query) {
  const words = query.toLowerCase().split(/\s+/);
  for (const row of rows) {
    if (!texts.has(row)) {
      const parts = [row.cells[1], row.lastElementChild];
      parts.push(...template(row).querySelectorAll(".detail > :first-child :is(.text, .facts)"));
      texts.set(row, parts.map((part) => part.textContent).join(" ").toLowerCase());
    }
    row.hidden = !words.every((word) => texts.get(row).includes(word));
    if (opened.has(row)) opened.get(row).hidden = row.hidden;
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("count").value = `${shown} of ${rows.length} items`;
}

table.addEventListener("click", ({ target }) => {
  const header = target.closest("button")?.parentElement;
  if (header?.scope === "col") sort(header);
  else if (header) toggle(header.parentElement);
});
document.getElementById("search").addEventListener("input", ({ target }) => search(target.value));

const reviews = [...document.querySelectorAll("#review [data-item]")];
let printing = [];
for (const review of reviews) {
  review.addEventListener("toggle", () => {
    if (review.open && !printing.includes(review)) announce(fill(review, review));
  });
}
document.getElementById("more")?.addEventListener("click", ({ target }) => {
  document.getElementById("review").classList.add("whole");
  target.remove();
  document.querySelector(".later summary").focus();
});

// Paper cannot be clicked, so the worst items and the lists are opened for it.
addEventListener("beforeprint", () => {
  const worst = reviews.slice(0, 15).map((review) => fill(review, review));
  printing = [...worst, ...document.querySelectorAll("details.plain")].filter((d) => !d.open);
  for (const details of printing) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of printing.splice(0)) details.open = false;
});
