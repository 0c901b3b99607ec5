// Filters and sorts the table of disagreements by its rows' data attributes.
const body = document.querySelector("#rows tbody");
const rows = Array.from(body.rows);
const menus = Array.from(document.querySelectorAll("#rows select"));
const search = document.querySelector("#rows [type=search]");
const unfold = document.querySelector("#rows [type=checkbox]");

function filter() {
  const words = search.value.toLowerCase();
  for (const row of rows) {
    const chosen = menus.every((menu) => !menu.selectedIndex || menu.value === row.dataset[menu.name]);
    const folded = "folded" in row.dataset && !unfold.checked;
    row.hidden = folded || !chosen || !row.textContent.toLowerCase().includes(words);
  }
  document.querySelector("#rows output").value = rows.filter((row) => !row.hidden).length;
}

for (const menu of menus) {
  const values = new Set(rows.map((row) => row.dataset[menu.name]));
  menu.append(...[...values].sort().map((value) => new Option(value || "no entity", value)));
}
for (const control of [...menus, search, unfold]) control.addEventListener("input", filter);

for (const button of document.querySelectorAll("#rows th button")) {
  button.addEventListener("click", () => {
    const sign = button.parentNode.ariaSort === "ascending" ? -1 : 1;
    for (const cell of button.closest("tr").cells) cell.ariaSort = null;
    button.parentNode.ariaSort = sign > 0 ? "ascending" : "descending";
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    rows.sort((a, b) => sign * compare(a.dataset[button.name], b.dataset[button.name]));
    for (const row of rows) body.append(row);
  });
}

for (const button of document.querySelectorAll("#confusion button")) {
  button.addEventListener("click", () => {
    for (const menu of menus) menu.value = button.dataset[menu.name] ?? menu.options[0].value;
    search.value = "";
    filter();
    body.closest("section").scrollIntoView();
  });
}
