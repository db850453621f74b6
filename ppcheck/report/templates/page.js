const words = new Intl.Collator("en", { numeric: true });
const leadingNumber = (text) => parseFloat(text.replace(/^[[(]/, "").replace(/^(-?)inf\b/, "$1Infinity"));

function compare(first, second) {
  return leadingNumber(first) - leadingNumber(second) || words.compare(first, second);
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].map((row) => [row.cells[heading.cellIndex].textContent, row]);
  // Empty cells stay last in either direction.
  rows.sort(([first], [second]) => !first - !second || sign * compare(first, second));
  body.append(...rows.map(([, row]) => row));
}

// No buttons: a heading row that holds one is not repeated on each printed page.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
