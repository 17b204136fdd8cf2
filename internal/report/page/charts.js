// Progress and spend over time. Both charts cover the same time.

const columns = 200;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function timeSpan() {
  const times = [...report.contexts.map((c) => c.since), ...report.spend.map((spend) => spend.time)].filter(Boolean);
  times.sort((a, b) => a - b);
  return { first: times[0], last: times.at(-1) };
}

// columnOf leaves a margin at both ends, so that the first and the last step can be seen.
function columnOf(time, { first, last }) {
  const margin = 6;
  return margin + Math.round(((time - first) / Math.max(1, last - first)) * (columns - 2 * margin));
}

// chart draws areas from the floor, each with a height for every column. Its labels
// are HTML, so they keep their size when the drawing is stretched.
function chart({ label, top, topLabel, span, areas }) {
  const paths = areas.map(({ name, colour, heights }) => {
    const steps = heights.map((height, column) => `V${100 - (100 * height) / top}H${column + 1}`);
    return svg("path", { d: `M0,100${steps.join("")}V100Z`, style: `fill: var(--${colour})` }, svg("title", {}, name));
  });
  return el("div", { className: "chart" },
    el("div", { className: "heights" }, el("span", {}, topLabel), el("span", {}, "0")),
    svg("svg", { viewBox: `0 0 ${columns} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label }, ...paths),
    el("div", { className: "times" }, el("span", {}, when(span.first)), el("span", {}, when(span.last))));
}

function drawProgress(span) {
  const dated = report.contexts.filter((c) => c.since);
  if (!dated.length) return byId("progress").append(hint("Nothing has run yet."));
  const areas = [];
  for (const status of statuses.filter((status) => dated.some((c) => c.status === status))) {
    const arrivals = countBy(dated.filter((c) => c.status === status), (c) => columnOf(c.since, span));
    const below = areas[0]?.heights ?? new Array(columns).fill(0);
    let reached = 0;
    const heights = below.map((height, column) => {
      reached += arrivals[column] ?? 0;
      return height + reached;
    });
    // The tallest area is drawn first, and the others cover it.
    areas.unshift({ name: statusWords[status].name, colour: status, heights });
  }
  const top = report.contexts.length;
  byId("progress").append(chart({ label: "Contexts by status over time", top, topLabel: number(top), span, areas }));
}

function table(rows) {
  return el("table", {}, ...rows.map((row) => el("tr", {}, ...row.map((cell) => el("td", {}, cell)))));
}

function drawSpend(span) {
  const measure = report.usage.usd ? (usage) => usage.usd ?? 0 : tokens;
  const top = measure(report.usage);
  if (top) {
    const heights = new Array(columns).fill(0);
    for (const spend of report.spend) heights.fill(measure(spend.usage), columnOf(spend.time, span));
    const areas = [{ name: "Spent", colour: "spend", heights }];
    byId("spend").append(chart({ label: "Spend over time", top, topLabel: cost(report.usage), span, areas }));
  }

  const rows = [["Cost", report.usage.usd ? dollars(report.usage.usd) : "not reported"]];
  if (tokens(report.usage)) rows.push(["Tokens", number(tokens(report.usage))]);
  const { attempts, seconds } = report.recorded;
  if (attempts) rows.push(["Attempts in this clone", `${number(attempts)} in ${duration(seconds)}`]);
  const dearest = report.contexts.filter((c) => measure(c.usage)).sort((a, b) => measure(b.usage) - measure(a.usage))[0];
  if (dearest) rows.push([el("span", {}, "Dearest here: ", listLink({ open: [dearest.name] }, dearest.title)), cost(dearest.usage)]);
  byId("spend").append(table(rows));
}
