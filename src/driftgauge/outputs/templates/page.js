// Sorting and search for the list of features. All else works without a script.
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
    (feature) => text(feature, 4) || null,
    (feature) => text(feature, 5) || null,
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
