"use strict";
// Names come from users' files, so they reach the page as text nodes only.
const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const names = [...data.columns.map((column) => column[0]), ...data.hidden];
const edges = data.edges;
const whole = find("#whole svg");
const state = { around: -1, chosen: null, sort: null, sign: 1, most: 300, listed: [] };

function add(parent, tag, text = "", attributes = {}) {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const element = parent.appendChild(document.createElementNS(space, tag));
  element.textContent = text;
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function addRow(parent, cells, classes = [], tag = "td") {
  const row = add(parent, "tr");
  cells.forEach((cell, at) => add(row, tag, cell, classes[at] ? { class: classes[at] } : {}));
  return row;
}

const fixed = (value, digits) => (typeof value === "number" ? value.toFixed(digits) : (value ?? ""));
const rounded = (value) => (typeof value === "number" ? String(Number(value.toPrecision(3))) : (value ?? ""));
const arrows = (text) => text.replaceAll(" -> ", "\u00a0→ ").replaceAll(" <- ", "\u00a0← ");
const signed = (pull) => ({ inf: "+hard", "-inf": "-hard" })[pull] ?? (pull > 0 ? "+" : "") + rounded(pull);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const measures = { confidence: 2, direction: 2, gain: 1, strength: 2, frequency: 2 }; // with their digits
const plainSign = (edge) => edge.mark ?? (!edge.adjacent ? "no edge" : edge.directed ? "→" : "—");
const sign = (edge) => plainSign(edge) + (edge.forced ? " (required)" : edge.lag ? ` (lag ${edge.lag})` : "");
const colour = (edge) =>
  edge.hidden ? "#8a5fb0" : edge.lag ? "#2e7d5b" : edge.forced ? "#98a1ab" : edge.directed ? "#2b3440" : "#2a6fbb";
// What a required edge's confidence would say is the knowledge, and not the data.
const measure = (edge, key) => (edge.forced && ["confidence", "direction"].includes(key) ? null : (edge[key] ?? null));
const passes = (edge) => (edge.confidence ?? 1) >= Number(find("#threshold").value);
const touches = (edge, column) => edge.source === column || edge.target === column;

function explain(edge) {
  state.chosen = edge;
  const panel = find("#explanation");
  const [source, target] = [names[edge.source], names[edge.target]];
  panel.replaceChildren();
  add(panel, "h2", edge.adjacent ? `${source} ${sign(edge)} ${target}` : `No edge between ${source} and ${target}`);
  for (const sentence of edge.reasons) add(panel, "p", arrows(sentence));
  const addTable = (title, headings, classes, rows) => {
    if (!rows.length) return;
    add(panel, "h3", title);
    const table = add(panel, "table");
    addRow(table, headings, classes.map((name) => (name === "number" ? name : "")), "th");
    for (const row of rows) addRow(table, row, classes);
  };
  addTable("Deciding tests of independence", ["Given", "p", "Rows"], ["", "number", "number"],
    edge.tests.map(([given, p, rows]) => [given.join(", ") || "nothing", rounded(p), rows]));
  addTable("Your rules for (+) and against (−)", ["Rule", "On", "Weight"], ["rule", "", "number"],
    edge.rules.map(([rule, on, pull]) => [rule, arrows(on), signed(pull)]));
  panel.scrollTop = 0;
  panel.scrollIntoView({ block: "nearest" });
  for (const element of document.querySelectorAll(".chosen")) element.classList.remove("chosen");
  for (const element of [edge.row, edge.line, edge.localLine]) element?.classList.add("chosen");
}

// A thin line is hard to hit, so each gets a wide unseen twin.
function makeClickable(line, edge) {
  const path = line.querySelector("path");
  if (path) add(line, "path", "", { d: path.getAttribute("d"), class: "reach" });
  line.addEventListener("click", () => explain(edge));
}

// An exact name, or else the only one that differs in case. Anything else is said, and shows nothing.
function columnNamed(input) {
  const text = input.value.trim();
  const alike = names.filter((name) => name.toLowerCase() === text.toLowerCase());
  const column = names.indexOf(names.includes(text) || alike.length !== 1 ? text : alike[0]);
  input.setAttribute("aria-invalid", Boolean(text) && column < 0);
  const unknown = document.querySelector("[aria-invalid=true]");
  find("#unknown").textContent = unknown ? `No column is named “${unknown.value.trim()}”.` : "";
  return column;
}

function explainPair() {
  const [source, target] = [columnNamed(find("#one")), columnNamed(find("#other"))];
  if (source < 0 || target < 0 || source === target) return;
  const known = [...edges, ...data.others].filter((edge) => touches(edge, source) && touches(edge, target));
  const aside = [source, target].find((column) => data.columns[column]?.[1] === "set aside");
  const reason = aside === undefined
    ? "The pair showed too little sign of a direct link to be a near miss."
    : `${names[aside]} was set aside (${data.columns[aside][4]}).`;
  explain(known.find((edge) => !edge.lag) ?? known[0] ?? { source, target, reasons: [reason], tests: [], rules: [] });
}

function download(name, type, text) {
  const link = add(document.body, "a", "", { href: URL.createObjectURL(new Blob([text], { type })), download: name });
  link.click();
  link.remove();
}

function saveTable() {
  // A spreadsheet shows a cell that starts with an apostrophe as text, and never runs it.
  const cell = (text) => `"${text.replace(/^[\s\x00-\x1f]*[=+\-@＝＋－＠]/, "'$&").replaceAll('"', '""')}"`;
  const keys = Object.keys(measures);
  const rows = state.listed.map((edge) =>
    [...[names[edge.source], sign(edge), names[edge.target]].map(cell), ...keys.map((key) => measure(edge, key) ?? "")]);
  download("edges.csv", "text/csv", `\ufeff${[["source", "edge", "target", ...keys], ...rows].join("\n")}\n`);
}

function saveFigure() {
  const copy = (find("#local svg") ?? whole).cloneNode(true);
  for (const twin of copy.querySelectorAll(".reach")) twin.remove();
  download("graph.svg", "image/svg+xml", new XMLSerializer().serializeToString(copy));
}

// Where fitting would make the names too small to read, the picture keeps its size and scrolls.
function zoom(on) {
  for (const box of ["#whole", "#local"]) find(box).classList.toggle("zoomed", on);
  find("#zoom").textContent = on ? "Fit" : "Actual size";
}

function lookAround(column) {
  find("#around").value = names[column] ?? "";
  refresh();
}

// Causes on the left, effects on the right, and undirected neighbours above and below.
function drawNeighbourhood(centre) {
  const lanes = [[], [], []];
  for (const edge of edges.filter((edge) => edge.adjacent && touches(edge, centre) && passes(edge))) {
    lanes[!edge.directed ? 1 : edge.target === centre ? 0 : 2].push(edge);
  }
  const longest = Math.max(...[centre, ...lanes.flat().flatMap((edge) => [edge.source, edge.target])].map((at) => names[at].length));
  const [boxWidth, boxHeight] = [Math.min(Math.max(longest, 8), 24) * 7.6 + 16, Math.ceil(longest / 24) * 15 + 11];
  const [width, step] = [3 * boxWidth + 180, boxHeight + 8];
  const half = Math.max(lanes[0].length / 2, lanes[2].length / 2, Math.ceil(lanes[1].length / 2) + 2) * step;
  const svg = add(find("#local"), "svg", "", { viewBox: `${-width / 2} ${-half} ${width} ${2 * half}`, width, height: 2 * half });
  const addNode = (column, x, y) => {
    const node = add(svg, "g", "", { class: column === centre ? "node centre" : "node" });
    node.classList.toggle("unseen", column >= data.columns.length);
    add(node, "title", names[column]);
    add(node, "rect", "", { x: x - boxWidth / 2, y: y - boxHeight / 2, width: boxWidth, height: boxHeight, rx: 7, fill: "#f3f5f7", stroke: "#98a1ab" });
    const font = { "font-size": 13, "font-family": "Helvetica, Arial, sans-serif", "text-anchor": "middle" };
    (names[column].match(/.{1,24}/gsu) ?? []).forEach((part, at, parts) =>
      add(node, "text", part, { x, y: y + 4.5 + 15 * (at - (parts.length - 1) / 2), ...font }));
    node.addEventListener("click", () => lookAround(column));
  };
  lanes.forEach((lane, side) => lane.forEach((edge, at) => {
    const x = (side - 1) * (width - boxWidth - 8) / 2;
    const y = side === 1 ? (at % 2 ? 1 : -1) * (Math.floor(at / 2) + 2) * step : (at - (lane.length - 1) / 2) * step;
    const rim = boxWidth / 2;
    const [x0, y0, x1, y1] = side === 0 ? [x + rim, y, -rim, 0] : side === 2 ? [rim, 0, x - rim, y] : [rim, 0, rim, y];
    const bend = side === 1 ? rim + 24 + 3 * at : (x0 + x1) / 2;
    const line = (edge.localLine = add(svg, "g", "", { class: edge === state.chosen ? "edge chosen" : "edge" }));
    add(line, "path", "", {
      d: `M${x0},${y0} C${bend},${y0} ${bend},${y1} ${x1 - (edge.directed ? 8 : 0)},${y1}`,
      fill: "none",
      stroke: colour(edge),
      "stroke-width": 0.5 + 2 * (edge.confidence ?? 0.7) ** 2,
      "stroke-dasharray": edge.directed ? "none" : "6 3",
    });
    if (edge.directed) add(line, "polygon", "", { points: `${x1},${y1} ${x1 - 10},${y1 - 4} ${x1 - 10},${y1 + 4}`, fill: colour(edge) });
    if (edge.lag) add(line, "text", `lag ${edge.lag}`, { x: x - (side - 1) * (rim + 22) - 14, y: y - 4, "font-size": 11 });
    makeClickable(line, edge);
    addNode(edge.source === centre ? edge.target : edge.source, x, y);
  }));
  addNode(centre, 0, 0);
}

function busiestColumn() {
  const degrees = names.map(() => 0);
  for (const edge of edges) if (edge.adjacent) for (const end of [edge.source, edge.target]) degrees[end] += 1;
  return degrees.indexOf(Math.max(...degrees));
}

function refresh() {
  state.around = columnNamed(find("#around"));
  const listed = edges.filter((edge) =>
    passes(edge) && (edge.adjacent || find("#misses").checked) && (state.around < 0 || touches(edge, state.around)));
  if (state.sort === "source" || state.sort === "target") {
    const order = new Intl.Collator("en", { numeric: true });
    listed.sort((a, b) => state.sign * order.compare(names[a[state.sort]], names[b[state.sort]]));
  } else if (state.sort) {
    listed.sort((a, b) => state.sign * (b[state.sort] - a[state.sort]));
  }
  const body = find("#edges tbody");
  body.replaceChildren();
  listed.forEach((edge, at) => body.appendChild(edge.row).classList.toggle("beyond", at >= state.most));
  state.listed = listed;
  find("#more").hidden = listed.length <= state.most;
  for (const edge of edges) edge.line?.classList.toggle("faint", !passes(edge));
  const visible = listed.slice(0, state.most);
  const shown = visible.filter((edge) => edge.adjacent).length;
  const misses = visible.length > shown ? `, and ${visible.length - shown} near misses` : "";
  find("#count").textContent = `${shown} of ${edges.filter((edge) => edge.adjacent).length} shown${misses}`;
  find("#threshold-value").textContent = fixed(Number(find("#threshold").value), 2);
  showPicture();
}

function showPicture() {
  const centre = state.around < 0 && !whole ? (state.chosen?.source ?? busiestColumn()) : state.around;
  find("#whole").hidden = centre >= 0;
  find("#local").hidden = centre < 0;
  find("#reset").hidden = state.around < 0;
  find("#picture-title").textContent =
    centre < 0 ? "Graph" : `Around ${names[centre]}${whole ? "" : " (the whole graph is too large to draw)"}`;
  find("#local").replaceChildren();
  if (centre >= 0) drawNeighbourhood(centre);
  const [box, svg] = centre < 0 ? [find("#whole"), whole] : [find("#local"), find("#local svg")];
  const fit = Math.min(box.clientWidth / svg.width.baseVal.value, centre < 0 ? box.clientHeight / svg.height.baseVal.value : 1);
  zoom(fit < (centre < 0 ? 0.62 : 0.8));
}

function fillTables() {
  for (const [title, sentences, doubt] of data.facts) {
    add(find("#facts"), "dt", title, doubt ? { class: "doubt" } : {});
    const text = add(find("#facts"), "dd");
    for (const sentence of sentences) add(text, "p", arrows(sentence));
  }
  edges.forEach((edge, at) => {
    const numbers = Object.entries(measures).map(([key, digits]) => fixed(measure(edge, key), digits));
    const cells = [names[edge.source], sign(edge), names[edge.target], ...numbers];
    edge.row = addRow(find("#edges tbody"), cells, ["", "", "", ...numbers.map(() => "number")]);
    edge.row.classList.toggle("miss", !edge.adjacent);
    edge.row.tabIndex = 0;
    edge.row.addEventListener("click", () => {
      explain(edge);
      if (!whole) showPicture();
    });
    edge.row.addEventListener("keydown", (event) => event.key === "Enter" && edge.row.click());
    edge.line = edge.adjacent ? document.getElementById(`edge${at}`) : null;
    if (edge.line) makeClickable(edge.line, edge);
  });
  const [types, suggestions] = [find("#types tbody"), find("#names")];
  [...data.columns, ...data.hidden.map((name) => [name, "hidden cause", [], "", "not in the table"])].forEach(([name, kind, levels, gaps, note], column) => {
    const shown = levels.length > 8 ? `${levels.slice(0, 8).join(", ")} … (${levels.length})` : levels.join(", ");
    addRow(types, [name, kind, shown, gaps, note], ["", "", "", "number"]);
    add(suggestions, "option", "", { value: name });
    document.getElementById(`node${column}`)?.addEventListener("click", () => lookAround(column));
  });
  for (const [key, value] of [...Object.entries(data.settings), ...Object.entries(data.run)]) {
    const isFraction = typeof value === "number" && !Number.isInteger(value);
    const text = typeof value === "string" ? value : JSON.stringify(isFraction ? Number(value.toPrecision(7)) : value);
    if (!["null", "{}", "[]"].includes(text)) addRow(find("#settings tbody"), [key, text]);
  }
}

const present = edges.filter((edge) => edge.adjacent && !edge.hidden && !edge.lag);
const unseen = data.hidden.length ? ` and ${count(data.hidden.length, "hidden cause")}` : "";
find("#summary").textContent =
  `${count(present.length, "edge")}, ${present.filter((edge) => edge.directed).length.toLocaleString("en")} of them ` +
  `directed, among ${count(data.columns.length, "column")}${unseen}, learned from ${count(data.rows, "row")} by the method “${data.method}”.`;
if (data.source) document.title = find("h1").textContent = `Causal graph of ${data.source}`;
for (const key of Object.keys(measures)) {
  find("#edges").classList.toggle(`no-${key}`, edges.every((edge) => measure(edge, key) === null));
}
for (const [kind, flag] of [["forced", "forced"], ["unseen", "hidden"], ["lagged", "lag"]]) {
  find(`#key .${kind}`).parentNode.hidden = !edges.some((edge) => edge[flag]);
}
find("#version").textContent = data.version;
find("#threshold").disabled = edges.every((edge) => edge.confidence === null);
find("#misses").disabled = edges.every((edge) => edge.adjacent);
find("#threshold").addEventListener("input", refresh);
find("#misses").addEventListener("change", refresh);
find("#more").addEventListener("click", () => {
  state.most = Infinity;
  refresh();
});
find("#reset").addEventListener("click", () => lookAround(-1));
find("#around").addEventListener("input", refresh);
for (const input of ["#one", "#other"]) find(input).addEventListener("input", explainPair);
find("#zoom").addEventListener("click", () => zoom(!find("#whole").classList.contains("zoomed")));
find("#save-table").addEventListener("click", saveTable);
find("#save-figure").addEventListener("click", saveFigure);
// After Back, a browser may put values into the controls once this script has run.
addEventListener("pageshow", () => setTimeout(refresh));
for (const heading of document.querySelectorAll("th[data-sort]")) {
  heading.addEventListener("click", () => {
    state.sign = state.sort === heading.dataset.sort ? -state.sign : 1;
    state.sort = heading.dataset.sort;
    refresh();
  });
}
fillTables();
refresh();
