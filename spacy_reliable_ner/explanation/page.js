"use strict";
// Text from the data enters the page only as text nodes. Its offsets count code points, as
// Python's do, so strings are spread into arrays before they are cut.
const data = JSON.parse(document.getElementById("data").textContent);

const HUES = [212, 28, 140, 282, 350, 178, 52, 248, 92, 316];
const MAX_COLUMNS = 80;
const MIN_GATE_RANGE = 0.2; // Keeps a nearly constant gate from looking varied.
const MIN_EFFECT_RANGE = 0.05;
const COUNTS = { vector_count: "Count in vectors' corpus", train_count: "Count in training data" };
const GATE_GROUPS = [
  { word: "Word vector", characters: "Characters" },
  {
    forward_state: "Forward state",
    forward_context: "Forward context only",
    backward_state: "Backward state",
    backward_context: "Backward context only",
  },
  { document: "Document evidence", corpus: "Corpus evidence" },
];

const labels = [...new Set(data.documents.flatMap((doc) => doc.entities.map((e) => e.label)))].sort();
const compact = new Intl.NumberFormat("en", { notation: "compact" });
const byId = (id) => document.getElementById(id);
let view; // The document on show, with its elements and the chosen entity and passage.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function coloured(node, entity) {
  node.style.setProperty("--hue", HUES[labels.indexOf(entity.label) % HUES.length]);
  return node;
}

function holds(entity, token) {
  return entity.start <= token.start && token.start < entity.end;
}

function cut(characters, start, end) {
  return characters.slice(start, end).join("");
}

// Rounded down, so that only certainty reads as 100%.
function percent(share, digits) {
  return (Math.floor(share * 10 ** (digits + 2) + 1e-9) / 10 ** digits).toFixed(digits) + "%";
}

// A passage is one heat map: a sentence, or a part of a very long one. None cuts an entity.
function splitPassages(doc) {
  const passages = [];
  let next = 0;
  let reach = 0;
  for (const token of doc.tokens) {
    for (; doc.entities[next]?.start < token.start; next++) reach = Math.max(reach, doc.entities[next].end);
    const inside = token.start < reach;
    const last = passages.at(-1)?.tokens;
    if (!last || (!inside && (last[0].sentence !== token.sentence || last.length >= MAX_COLUMNS))) {
      passages.push({ start: last ? token.start : 0, tokens: [] });
    }
    passages.at(-1).tokens.push(token);
  }
  return passages;
}

// An entity that overlaps an earlier one follows it as a small button, which repeats its words
// unless they are the same.
function entityButton(entity, index, outer) {
  const score = entity.confidence === null ? "" : " " + percent(entity.confidence, 0);
  const tag = element("span", "tag", element("b", "", entity.label), score);
  const same = outer?.start === entity.start && outer.end === entity.end;
  const button = coloured(element("button", outer ? "entity inner" : "entity", same ? "" : entity.text, tag), entity);
  button.tabIndex = -1;
  button.setAttribute("aria-pressed", "false");
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    chooseEntity(index);
  });
  return button;
}

function showDocument(index, entityIndex = 0) {
  const doc = data.documents[index];
  const characters = [...doc.text];
  const passages = splitPassages(doc);
  view = { index, doc, passages, buttons: [], entity: -1, passage: 0 };
  byId("documents").selectedIndex = index;
  byId("text").replaceChildren(passages.length ? "" : element("span", "quiet", "No text."));
  let next = 0;
  let outer;
  passages.forEach((passage, number) => {
    const end = passages[number + 1]?.start ?? characters.length;
    let offset = passage.start;
    passage.node = element("span", "passage");
    for (; doc.entities[next]?.start < end; next++) {
      const entity = doc.entities[next];
      const overlaps = entity.start < offset;
      view.buttons.push(entityButton(entity, next, overlaps ? outer : undefined));
      passage.node.append(cut(characters, offset, entity.start), view.buttons[next]);
      if (!overlaps) [outer, offset] = [entity, entity.end];
    }
    passage.node.append(cut(characters, offset, end));
    passage.node.addEventListener("click", () => showPassage(number));
    byId("text").append(passage.node);
  });
  byId("text").scrollTop = 0;
  if (doc.entities.length) {
    chooseEntity(doc.entities[entityIndex] ? entityIndex : 0);
  } else {
    byId("chosen").replaceChildren(element("span", "quiet", "This document has no entities."));
    byId("evidence").replaceChildren();
    showPassage(0);
  }
}

function chooseEntity(index) {
  for (const [position, chosen] of [[view.entity, false], [index, true]]) {
    view.buttons[position]?.setAttribute("aria-pressed", chosen);
    view.buttons[position]?.setAttribute("tabindex", chosen ? 0 : -1);
  }
  view.entity = index;
  const entity = view.doc.entities[index];
  const confidence =
    entity.confidence === null
      ? ["Set by another component"]
      : ["Confidence ", element("b", "", percent(entity.confidence, 1))];
  byId("chosen").replaceChildren(
    element("bdi", "name", entity.text),
    coloured(element("span", "label", entity.label), entity),
    element("span", "confidence", ...confidence),
  );
  showEvidence(entity);
  showPassage(view.passages.findLastIndex((passage) => passage.start <= entity.start));
  reveal(view.buttons[index]);
  if (window === window.top) {
    history.replaceState(null, "", `#document=${view.index + 1}&entity=${index + 1}`);
  }
}

// Scroll the text alone: scrollIntoView would also move a notebook around the page.
function reveal(node) {
  const text = byId("text");
  const top = node.offsetTop - text.scrollTop;
  if (top < 0 || top + node.offsetHeight > text.clientHeight) {
    text.scrollTop = node.offsetTop - text.clientHeight / 3;
  }
}

function showEvidence(entity) {
  const rows = entity.supporting_sentences;
  const parts = [];
  const own = view.doc.tokens.filter((token) => token.term && holds(entity, token));
  for (const term of new Map(own.map((token) => [JSON.stringify(token.term), token.term])).values()) {
    const label = term.label === null ? "" : ` as ${term.label}`;
    parts.push(element("p", "term", "The term list has ", element("b", "", element("bdi", "", term.text)), label));
  }
  if (entity.confidence_without) {
    const cells = ["document", "corpus"].map((level) =>
      element("span", "", `Without ${level} evidence `, element("b", "", percent(entity.confidence_without[level], 1))),
    );
    parts.push(element("p", "without", ...cells));
  }
  // A sentence that several of the words attended to is listed once, with each of them marked.
  const sentences = new Map();
  rows.forEach((row, n) => {
    const key = JSON.stringify([row.level, row.doc_id, row.text]);
    if (!sentences.has(key)) sentences.set(key, { ...row, effect: entity.effects?.[n] ?? null, marks: new Map() });
    sentences.get(key).marks.set(row.start, row.end);
  });
  const ranked = [...sentences.values()].sort((a, b) => b.effect - a.effect);
  const largest = Math.max(MIN_EFFECT_RANGE, ...ranked.map((row) => Math.abs(row.effect)));
  if (ranked.length) parts.push(element("ol", "", ...ranked.map((row) => evidenceRow(row, largest))));
  if (!rows.length && entity.confidence !== null) {
    parts.push(element("p", "quiet", "The model attended to no other mention of these words."));
  }
  byId("evidence").replaceChildren(...parts);
  byId("evidence").scrollTop = 0;
}

function evidenceRow(row, largest) {
  const characters = [...row.text];
  const points = Math.round(1000 * row.effect) / 10;
  const shown = (points > 0 ? "+" : points < 0 ? "−" : "") + Math.abs(points).toFixed(1);
  const effect = element("span", points < 0 ? "effect against" : "effect", row.effect === null ? "–" : shown);
  effect.style.setProperty("--share", `${(100 * Math.abs(row.effect)) / largest}%`);
  const sentence = element("bdi", "sentence");
  let offset = 0;
  for (const [start, end] of [...row.marks].sort((a, b) => a[0] - b[0])) {
    sentence.append(cut(characters, offset, start), element("mark", "", cut(characters, start, end)));
    offset = end;
  }
  sentence.append(cut(characters, offset));
  const source = element("bdi", "source quiet", row.level === "corpus" ? row.doc_id : "this document");
  return element("li", "", effect, element("div", "", sentence, " ", source));
}

function showPassage(number) {
  const { passages } = view;
  passages[view.passage]?.node.classList.remove("shown");
  passages[number]?.node.classList.add("shown");
  view.passage = number;
  byId("position").textContent = passages.length ? `${number + 1} of ${passages.length} ` : "";
  byId("previous").setAttribute("aria-disabled", !passages[number - 1]);
  byId("next").setAttribute("aria-disabled", !passages[number + 1]);
  const map = byId("heat-map");
  map.replaceChildren(passages.length ? heatMap(passages[number].tokens) : "");
  const current = map.querySelector(".current");
  const far = current && current.offsetLeft > 0.75 * map.clientWidth;
  map.scrollLeft = far ? current.offsetLeft - map.clientWidth / 2 : 0;
}

function heatMap(tokens) {
  const row = (name, cells) => {
    const heading = element("th", "", name);
    heading.scope = "row";
    return element("tr", "", heading, ...cells);
  };
  const counts = Object.entries(COUNTS).map(([key, name]) => {
    const largest = view.doc.tokens.reduce((most, token) => Math.max(most, token[key]), 1);
    const shade = (count) => Math.log1p(count) / Math.log1p(largest);
    return row(name, tokens.map((token) => cell(token[key], compact.format, shade, 32)));
  });
  const gates = GATE_GROUPS.map((group) =>
    Object.entries(group)
      .filter(([key]) => key in tokens[0].gates)
      .map(([key, name]) => {
        const shade = gateShade(key);
        return row(name, tokens.map((token) => cell(token.gates[key], (v) => v.toFixed(2), shade, 216)));
      }),
  );
  const head = element("thead", "", element("tr", "", element("td", ""), ...tokens.map(tokenHeading)));
  const terms = tokens.some((token) => token.term) ? [row("Term list", tokens.map(termCell))] : [];
  const bodies = [counts, ...gates, terms].filter((rows) => rows.length);
  return element("table", "", head, ...bodies.map((rows) => element("tbody", "", ...rows)));
}

// A gate's mean moves within a narrow range, so its shades span the range in this document.
function gateShade(key) {
  const values = view.doc.tokens.map((token) => token.gates[key]).filter((value) => value !== null);
  const low = values.reduce((a, b) => Math.min(a, b), 1);
  const high = values.reduce((a, b) => Math.max(a, b), low + MIN_GATE_RANGE);
  return (value) => 0.06 + (0.94 * (value - low)) / (high - low);
}

function tokenHeading(token) {
  const heading = element("th", "", token.text);
  heading.scope = "col";
  heading.title = token.text;
  const { entities } = view.doc;
  const chosen = entities[view.entity] && holds(entities[view.entity], token);
  const index = chosen ? view.entity : entities.findIndex((entity) => holds(entity, token));
  if (index < 0) return heading;
  heading.className = index === view.entity ? "named current" : "named";
  return coloured(heading, view.doc.entities[index]);
}

function termCell({ term }) {
  return term ? element("td", "term", term.label ?? "listed") : element("td", "none", "–");
}

function cell(value, format, shade, hue) {
  if (value === null) return element("td", "none", "–");
  const node = element("td", "", format(value));
  const lightness = 98 - (hue > 180 ? 66 : 40) * shade(value);
  node.style.background = `hsl(${hue} 72% ${lightness}%)`;
  node.style.color = lightness < 52 ? "#fff" : "#000";
  node.title = value;
  return node;
}

function stepPassage(step) {
  const passage = view.passages[view.passage + step];
  if (!passage) return;
  showPassage(view.passage + step);
  reveal(passage.node);
}

function showAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const index = address.get("document") - 1;
  showDocument(data.documents[index] ? index : 0, address.get("entity") - 1);
}

data.documents.forEach((doc, index) => {
  const name = doc.id ?? cut([...doc.text.trim().slice(0, 120)], 0, 60);
  byId("documents").append(element("option", "", `${index + 1}. ${name}`));
});
byId("documents").addEventListener("change", (event) => showDocument(event.target.selectedIndex));
byId("previous").addEventListener("click", () => stepPassage(-1));
byId("next").addEventListener("click", () => stepPassage(1));
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.target !== document.body && !byId("text").contains(event.target)) return;
  const last = view.buttons.length - 1;
  const index = { ArrowLeft: view.entity - 1, ArrowRight: view.entity + 1, Home: 0, End: last }[event.key];
  if (!view.buttons[index]) return;
  event.preventDefault();
  chooseEntity(index);
  view.buttons[index].focus();
});
window.addEventListener("hashchange", showAddress);
showAddress();
