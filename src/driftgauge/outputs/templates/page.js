// Opening a window of the heat map, and sorting and search for the features. All else needs no script.
const heat = document.querySelector(".heat[data-checks]");
if (heat) {
  // By row and column: the span of the cell's window, then its checks.
  const checks = JSON.parse(heat.dataset.checks);
  const rows = [...heat.querySelectorAll("tbody tr:not(.group)")];
  const dialog = document.querySelector("dialog");
  const table = dialog.querySelector("table");
  const placeOf = (cell) => [rows.indexOf(cell.parentElement), cell.cellIndex - 1];
  const add = (parent, tag, text = "", className = "") =>
    parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));

  const open = (cell) => {
    const [chosen, column] = placeOf(cell);
    const [span] = checks[chosen][column];
    if (span === undefined) return;
    dialog.querySelector("h2").textContent = `Checks of ${span}`;
    table.querySelectorAll("tbody").forEach((body) => body.remove());
    // The chosen subject comes first, then those that were flagged.
    const order = (row) =>
      row === chosen ? 0 : rows[row].cells[column + 1].matches(".WATCH, .ALERT, .BROKEN") ? 1 : 2;
    for (const row of [...rows.keys()].sort((a, b) => order(a) - order(b))) {
      const [own, ...found] = checks[row][column];
      if (!found.length && row !== chosen) continue;
      const body = add(table, "tbody");
      const title = rows[row].cells[0].title + (own === span ? "" : `, in ${own}`);
      // A performance metric needs no heading beside its one check.
      const alone = found.length === 1 && found[0][0].toLowerCase() === title.toLowerCase();
      const heading = found.length ? title : `${title}: no fault`;
      if (!alone) add(add(body, "tr", "", "group"), "th", heading).colSpan = 7;
      for (const [name, status, ...figures] of found) {
        const line = add(body, "tr", "", alone ? "group" : "");
        add(line, "th", alone ? title : name);
        add(add(line, "td"), "b", status, status && `is ${status}`);
        figures.forEach((figure) => add(line, "td", figure));
      }
    }
    dialog.showModal();
    dialog.scrollTop = 0;
  };

  // The map is one stop for the Tab key, and the arrows move within it.
  const cells = heat.querySelectorAll("td");
  const rest = (on) => cells.forEach((cell) => (cell.tabIndex = cell === on ? 0 : -1));
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  rest(rows[0].lastElementChild);
  heat.addEventListener("focusin", (event) => rest(event.target));
  heat.addEventListener("click", ({ target }) => target.closest("td") && open(target.closest("td")));
  heat.addEventListener("keydown", (event) => {
    const [row, column] = placeOf(event.target);
    const step = steps[event.key];
    if (step) rows[row + step[0]]?.querySelectorAll("td")[column + step[1]]?.focus();
    else if (event.key === "Enter" || event.key === " ") open(event.target);
    else return;
    event.preventDefault();
  });
  dialog.querySelector("button").addEventListener("click", () => dialog.close());
}

const section = document.getElementById("features");
if (section) {
  const list = section.querySelector(".subjects");
  const features = [...list.children];
  const search = section.querySelector("input");
  const buttons = [...section.querySelectorAll(".heads button")];
  const cell = (feature, column) => feature.firstElementChild.children[column];
  const text = (feature, column) => cell(feature, column).textContent;
  const words = new Intl.Collator(undefined, { numeric: true });

  // Each column's key sorts ascending into its natural order. Null always goes last.
  const rank = new Map(features.map((feature, place) => [feature, place]));
  const largest = (number) => (Number.isNaN(number) ? null : -number);
  const keys = [
    (feature) => rank.get(feature),
    (feature) => text(feature, 1),
    (feature) => largest(parseFloat(cell(feature, 2).dataset.n)),
    (feature) => largest(parseFloat(text(feature, 3))),
    (feature) => largest(parseFloat(text(feature, 4))),
    (feature) => text(feature, 5) || null,
    (feature) => text(feature, 6) || null,
  ];
  const compare = (a, b) => (typeof a === "string" ? words.compare(a, b) : a - b);

  buttons.forEach((button, column) => {
    button.disabled = false;
    button.addEventListener("click", () => {
      const way = button.dataset.way === "1" ? -1 : 1;
      buttons.forEach((other) => delete other.dataset.way);
      button.dataset.way = way;
      const keyed = features.map((feature) => [keys[column](feature), feature]);
      keyed.sort(([a], [b]) =>
        a === null || b === null ? (a === null) - (b === null) : way * compare(a, b),
      );
      list.append(...keyed.map(([, feature]) => feature));
      list.scrollTop = 0;
    });
  });
  buttons[0].dataset.way = 1;

  const filter = () => {
    const wanted = search.value.trim().toLowerCase();
    features.forEach((each) => (each.hidden = !text(each, 1).toLowerCase().includes(wanted)));
    const found = features.filter((each) => !each.hidden).length;
    section.querySelector("output").value = wanted ? `${found} found` : "";
  };
  search.hidden = false;
  search.addEventListener("input", filter);

  // A link from the alert table opens its subject, even one that a search has hidden.
  document.getElementById("alerts")?.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (link) {
      search.value = "";
      filter();
      document.getElementById(link.hash.slice(1)).open = true;
    }
  });
}
