"use strict";
const report = JSON.parse(document.getElementById("data").textContent);
const statuses = [...report.statuses].reverse().filter((status) => report.counts[status]);
const byId = (id) => document.getElementById(id);
const filter = { status: "", cause: "", folder: "", words: [], shown: 0 };
const pageSize = 100;

// el makes an element. Strings among its children become text, never markup.
function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const number = (n) => n.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const when = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const tokens = (usage) => (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);
const cost = (usage) => (usage.usd ? `$${usage.usd.toFixed(2)}` : tokens(usage) ? count(tokens(usage), "token") : "");
const span = (s) => (s < 90 ? `${s.toFixed(1)} s` : s < 5400 ? `${Math.round(s / 60)} min` : `${(s / 3600).toFixed(1)} h`);
const dot = (status) => el("span", { className: "dot", style: `background: var(--${status})` });
const parts = (counts) => statuses.filter((s) => counts[s]).map((s) => el("span", { style: `flex: ${counts[s]}; background: var(--${s})` }));
const hint = (text) => el("p", { className: "hint" }, text);

function choose(change) {
  Object.assign(filter, change, { shown: 0 });
  drawLegend();
  drawFailures();
  drawList();
}

function drawLegend() {
  byId("legend").replaceChildren(...statuses.map((status) => el("button", {
    ariaPressed: filter.status === status,
    onclick: () => choose({ status: filter.status === status ? "" : status, cause: "" }),
  }, dot(status), `${status} ${number(report.counts[status])}`)));
}

function drawProgress() {
  const dated = report.contexts.filter((c) => c.since).sort((a, b) => a.since - b.since);
  if (!dated.length) return byId("progress").append(hint("Nothing has run yet."));
  const [width, height, left, bottom, top, columns] = [720, 230, 52, 22, 8, 200];
  const length = Math.max(60, dated.at(-1).since - dated[0].since) * 1.04;
  const start = dated[0].since - length / columns;
  const y = (n) => height - bottom - ((height - bottom - top) * n) / report.contexts.length;
  const x = (column) => left + ((width - left) * column) / columns;
  const chart = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Contexts by status over time" });
  for (const n of new Set([0, Math.round(report.contexts.length / 2), report.contexts.length])) {
    chart.append(svg("line", { x1: left, x2: width, y1: y(n), y2: y(n) }), svg("text", { x: left - 6, y: y(n) + 4, "text-anchor": "end" }, number(n)));
  }
  // Each area is drawn from the floor, so the tallest comes first.
  const heights = new Array(columns).fill(0);
  const areas = statuses.map((status) => {
    const times = dated.filter((c) => c.status === status).map((c) => c.since);
    let reached = 0;
    const steps = heights.map((_, column) => {
      while (reached < times.length && times[reached] < start + (length * (column + 1)) / columns) reached++;
      return `V${y((heights[column] += reached))}H${x(column + 1)}`;
    });
    return times.length ? svg("path", { d: `M${left},${y(0)}${steps.join("")}V${y(0)}Z`, style: `fill: var(--${status})` }, svg("title", {}, status)) : "";
  });
  chart.append(...areas.reverse(), svg("text", { x: left, y: height - 4 }, when(start)), svg("text", { x: width, y: height - 4, "text-anchor": "end" }, when(start + length)));
  byId("progress").append(chart);
}

function drawSpend() {
  const rows = [["Attempts", number(report.attempts)], ["Time in contexts", span(report.seconds)]];
  const measure = report.usage.usd ? (usage) => usage.usd ?? 0 : tokens;
  if (tokens(report.usage)) rows.push(["Tokens", number(tokens(report.usage))]);
  if (report.usage.usd) rows.push(["Cost", cost(report.usage)]);
  if (!measure(report.usage)) rows.push(["Cost", "not reported"]);
  const table = (rows) => el("table", {}, ...rows.map((row) => el("tr", {}, ...row.map((text) => el("td", {}, text)))));
  const dearest = report.contexts.filter((c) => measure(c.usage)).sort((a, b) => measure(b.usage) - measure(a.usage)).slice(0, 3);
  byId("spend").append(table(rows));
  if (dearest.length) byId("spend").append(el("h3", {}, "Dearest contexts"), table(dearest.map((c) => [c.file ?? c.name, cost(c.usage)])));
}

const pathOf = (c) => c.file ?? c.name;
const foldersOf = (path) => path.match(/[^/]*\//g) ?? [];

// place halves a rectangle, across its longer side, until each tile has its own.
function place(tiles, x, y, width, height, aspect) {
  if (tiles.length < 2) return tiles.map((tile) => ({ ...tile, x, y, width, height }));
  const total = tiles.reduce((sum, tile) => sum + tile.total, 0);
  let [cut, first] = [1, tiles[0].total];
  while (cut < tiles.length - 1 && first + tiles[cut].total / 2 < total / 2) first += tiles[cut++].total;
  const [a, b, share] = [tiles.slice(0, cut), tiles.slice(cut), first / total];
  return width * aspect > height * 1.6
    ? [...place(a, x, y, width * share, height, aspect), ...place(b, x + width * share, y, width * (1 - share), height, aspect)]
    : [...place(a, x, y, width, height * share, aspect), ...place(b, x, y + height * share, width, height * (1 - share), aspect)];
}

// tilesOf returns a tile for each folder down to a depth below this one.
function tilesOf(folder, depth = 1) {
  const tiles = new Map();
  for (const c of report.contexts.filter((c) => pathOf(c).startsWith(folder))) {
    const name = foldersOf(pathOf(c).slice(folder.length)).slice(0, depth).join("");
    const tile = tiles.get(name) ?? tiles.set(name, { name, total: 0, counts: {} }).get(name);
    tile.total++;
    tile.counts[c.status] = (tile.counts[c.status] ?? 0) + 1;
  }
  return [...tiles.values()].sort((a, b) => b.total - a.total);
}

function drawMap(folder) {
  let tiles = tilesOf(folder);
  while (tiles.length === 1 && tiles[0].name) tiles = tilesOf((folder += tiles[0].name));
  const deeper = tilesOf(folder, 2);
  if (deeper.length <= 60) tiles = deeper;
  const open = (to) => () => {
    drawMap(to);
    choose({ folder: to });
  };
  const crumbs = foldersOf(folder);
  byId("crumbs").replaceChildren(el("button", { onclick: open("") }, "all"), ...crumbs.map((name, i) => el("button", { onclick: open(crumbs.slice(0, i + 1).join("")) }, name)));
  const map = byId("map");
  map.replaceChildren(...place(tiles, 0, 0, 100, 100, map.clientWidth / map.clientHeight).map((tile) => {
    const name = tile.name || "(here)";
    return el("button", {
      className: "tile", onclick: open(folder + tile.name),
      title: `${name}: ${statuses.filter((s) => tile.counts[s]).map((s) => `${tile.counts[s]} ${s}`).join(", ")}`,
      style: `left: ${tile.x}%; top: ${tile.y}%; width: ${tile.width}%; height: ${tile.height}%`,
    }, el("span", { className: "bar" }, ...parts(tile.counts)), tile.width > 3 && tile.height > 7 ? el("b", {}, `${name} ${number(tile.total)}`) : "");
  }));
}

function drawFailures() {
  const mostGroups = 50;
  byId("failures").replaceChildren(...report.failures.slice(0, mostGroups).map((group) => el("div", { className: "group" },
    el("button", {
      ariaPressed: filter.cause === group.id,
      onclick: () => {
        choose({ cause: filter.cause === group.id ? "" : group.id, status: "" });
        byId("contexts").scrollIntoView();
      },
    }, count(group.contexts.length, "context")),
    el("div", {}, el("p", {}, el("b", {}, group.step), ": ", group.kind), hint(`For example ${group.contexts[0]}: ${group.cause}`), el("code", {}, group.command)))));
  if (!report.failures.length) byId("failures").append(hint("No context has failed."));
  if (report.failures.length > mostGroups) byId("failures").append(hint(`and ${count(report.failures.length - mostGroups, "smaller group")}`));
}

function marked(text, classOf) {
  const pre = el("pre", {});
  for (const line of text.split(/(?<=\n)/)) pre.append(classOf(line) ? el("span", { className: classOf(line) }, line) : line);
  return pre;
}

const logView = (text) => marked(text, (line) => (line.startsWith("=== ") ? "heading" : ""));
const diffView = (text) => (text ? marked(text, (line) => ({ "+": "added", "-": "removed", d: "heading" })[line[0]]) : hint("No changes."));

function detailsOf(c) {
  const facts = Object.entries(c.variables).map(([name, value]) => `${name}=${value}`);
  if (c.branch) facts.unshift(`branch ${c.branch}`);
  if (c.waitsFor) facts.unshift(`waits for ${c.waitsFor.join(", ")}`);
  if (c.failure) facts.unshift(`${c.failure.step}: ${c.failure.cause}`);
  const nodes = facts.length ? [el("pre", {}, facts.join("\n"))] : [];
  if (/^https?:\/\//.test(c.pullRequest)) nodes.push(el("a", { href: c.pullRequest, rel: "noreferrer" }, c.pullRequest));
  if (c.diff) nodes.push(el("h3", {}, `Commit ${c.commit.slice(0, 10)}`), diffView(c.diff));
  for (const t of [...(c.tries ?? [])].reverse()) {
    nodes.push(el("h3", {}, [`Attempt ${t.number}: ${t.outcome}`, when(t.started), span(t.seconds), cost(t.usage)].filter(Boolean).join(" · ")), t.log ? logView(t.log) : "", diffView(t.diff));
  }
  if (!c.tries) nodes.push(hint("This clone has no record of an attempt."));
  return nodes;
}

const searchText = (c) => (c.text ??= [c.name, c.file, c.status, c.branch, c.failure?.cause, ...(c.tries ?? []).map((t) => t.log)].join("\n").toLowerCase());

// drawList adds a page of rows; a row's details are made when it is first opened.
function drawList() {
  const found = report.contexts.filter((c) => (!filter.status || c.status === filter.status) && (!filter.cause || c.failure?.id === filter.cause) &&
    pathOf(c).startsWith(filter.folder) && filter.words.every((word) => searchText(c).includes(word)));
  if (!filter.shown) byId("list").replaceChildren();
  for (const c of found.slice(filter.shown, (filter.shown += pageSize))) {
    const summary = el("summary", {}, el("span", {}, dot(c.status), c.status), el("span", {}, c.name), el("small", {}, cost(c.usage)));
    const row = el("details", {}, summary);
    summary.addEventListener("click", () => row.append(...detailsOf(c)), { once: true });
    byId("list").append(row);
  }
  const narrowed = [filter.status, filter.cause && "one cause", filter.folder && `in ${filter.folder}`].filter(Boolean).join(", ");
  byId("found").textContent = `${number(found.length)} of ${count(report.contexts.length, "context")}${narrowed && ` (${narrowed})`}`;
  byId("more").hidden = filter.shown >= found.length;
}

byId("headline").append(`${number(report.counts.finished ?? 0)} of ${count(report.contexts.length, "context")} finished on ${report.base} · ${when(report.made)}`);
byId("bar").append(...parts(report.counts));
byId("search").oninput = (event) => choose({ words: event.target.value.toLowerCase().split(/\s+/).filter(Boolean) });
byId("more").onclick = drawList;
drawProgress();
drawSpend();
drawMap("");
choose({});
