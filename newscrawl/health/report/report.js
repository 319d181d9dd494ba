"use strict";

// Sorts, filters and pages the table of sites. Only the rows on show are in the document,
// which keeps it quick with thousands.
function enliven(table) {
  const page = Number(table.dataset.page);
  const body = table.tBodies[0];
  const filter = document.getElementById("filter");
  const more = document.getElementById("more");
  const chips = [...document.querySelectorAll("#verdicts button")];
  const headings = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });
  const sites = [...body.rows].map((row, place) => {
    const words = [...row.cells].slice(0, 3).map((cell) => cell.textContent);
    row.hidden = false;
    return { row, place, text: [...words, row.dataset.verdict].join(" ").toLowerCase() };
  });
  let limit = page;

  const isPressed = (chip) => chip.getAttribute("aria-pressed") === "true";

  function show(count) {
    limit = count;
    const words = filter.value.toLowerCase().split(/\s+/);
    const verdicts = chips.filter(isPressed).map((chip) => chip.value);
    const matches = sites.filter(
      ({ row, text }) =>
        (!verdicts.length || verdicts.includes(row.dataset.verdict)) &&
        words.every((word) => text.includes(word)),
    );
    body.replaceChildren(...matches.slice(0, limit).map(({ row }) => row));
    more.hidden = matches.length <= limit;
    document.getElementById("shown").textContent = matches.length
      ? `Showing ${body.rows.length.toLocaleString("en")} of ${matches.length.toLocaleString("en")}`
      : "No site matches";
  }

  function sortBy(heading) {
    const order = heading.getAttribute("aria-sort");
    const descending = order ? order === "ascending" : heading.classList.contains("number");
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    for (const site of sites) {
      const cell = site.row.cells[heading.cellIndex];
      site.key = "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent;
    }
    const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
    sites.sort((a, b) => compare(a.key, b.key) * (descending ? -1 : 1) || a.place - b.place);
    show(page);
  }

  filter.addEventListener("input", () => show(page));
  more.addEventListener("click", () => show(limit * 2));
  for (const heading of headings) {
    heading.querySelector("button")?.addEventListener("click", () => sortBy(heading));
  }
  for (const chip of chips) {
    chip.addEventListener("click", () => {
      chip.setAttribute("aria-pressed", String(!isPressed(chip)));
      show(page);
    });
  }
  show(page);
}

document.querySelectorAll("#sites").forEach(enliven);
