// The list of contexts, and the filters above it. The filters are made once and only
// updated, so they keep the keyboard's focus.

const pageSize = 100;
// listed is what the list is of, and rows has those of them that are drawn, by name.
let listed = [];
const rows = new Map();

const menus = [
  { name: "status", any: "Any status", keyOf: (c) => c.status, choices: statuses.map((status) => [status, statusWords[status].name]) },
  { name: "cause", any: "Any cause", keyOf: (c) => c.failure?.id, choices: report.failures.map((failure) => [failure.id, failure.cause.slice(0, 80)]) },
  { name: "state", any: "Any branch state", keyOf: (c) => branchByContext.get(c.name)?.state, choices: states.map((state) => [state, stateWords[state].name]) },
];

function makeFilters() {
  const narrow = (change, options) => go({ ...currentView(), ...change, open: [] }, options);
  for (const { name, any, choices } of menus) {
    byId(name).append(new Option(any, ""), ...choices.map(([value, text]) => new Option(text, value)));
    byId(name).hidden = !choices.length;
    byId(name).onchange = () => narrow({ [name]: byId(name).value });
  }
  // Back undoes a whole search, and not each of its letters.
  byId("search").oninput = () => narrow({ q: byId("search").value }, { replace: Boolean(currentView().q && byId("search").value) });
  byId("clear").onclick = () => narrow(noFilters);
  byId("more").onclick = () => focusOn(addRows()[0]);
}

function drawFilters(view, contexts) {
  if (byId("search").value !== view.q) byId("search").value = view.q;
  for (const { name, keyOf, choices } of menus) {
    const counts = countBy(view[name] ? contextsIn({ ...view, [name]: "" }) : contexts, keyOf);
    choices.forEach(([value, text], i) => (byId(name).options[i + 1].text = `${text} (${number(counts[value] ?? 0)})`));
    byId(name).value = view[name];
  }
  const place = view.folder && ` in ${view.folder}`;
  byId("found").textContent = `${number(contexts.length)} of ${count(report.contexts.length, "context")}${place}`;
  byId("clear").ariaDisabled = filtersOf(view) === filtersOf(noFilters);
}

function marked(text, classOf) {
  const pre = el("pre", { tabIndex: 0 });
  for (const line of text.split(/(?<=\n)/)) pre.append(classOf(line) ? el("span", { className: classOf(line) }, line) : line);
  return pre;
}

const logView = (text) => marked(text, (line) => (line.startsWith("=== ") ? "heading" : ""));
const diffView = (text) => marked(text, (line) => ({ "+": "added", "-": "removed", d: "heading" })[line[0]]);

function factsOf(c) {
  const branch = branchByContext.get(c.name);
  const facts = [
    [statusWords[c.status].name, c.since && when(c.since)],
    ["Failure", c.failure && `${c.failure.step}: ${c.failure.cause}`],
    ["Waits for", c.waitsFor?.map((name) => contextByName.get(name)?.title ?? name).join(", ")],
    ["Branch", c.branch && (branch ? `${c.branch} (${stateWords[branch.state].name})` : c.branch)],
    ["Pull request", pullRequestLink(c.pullRequest, c.pullRequest)],
    ["Outdated", c.outdated && "An earlier version of the lump made its edits"],
    ...Object.entries(c.variables),
  ];
  const pairs = facts.filter(([, value]) => value).flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  return el("dl", { className: "facts" }, ...pairs);
}

function attemptView(attempt) {
  const outcome = statusWords[attempt.outcome]?.name.toLowerCase() ?? attempt.outcome;
  const title = [`Attempt ${attempt.number}: ${outcome}`, when(attempt.started), duration(attempt.seconds), cost(attempt.usage)];
  return [
    el("h3", {}, title.filter(Boolean).join(" · ")),
    attempt.log ? logView(attempt.log) : "",
    attempt.diff ? diffView(attempt.diff) : hint("No edits are recorded."),
  ];
}

function detailsOf(c) {
  const nodes = [factsOf(c), ...(c.commands ?? []).map(command)];
  if (c.diff) nodes.push(el("h3", {}, `Commit ${c.commit.slice(0, 10)}`), diffView(c.diff));
  if (!c.tries) return [...nodes, hint("This clone has no record of an attempt.")];
  return [...nodes, ...c.tries.toReversed().flatMap(attemptView)];
}

function rowOf(c) {
  const summary = el("summary", {},
    el("span", {}, dot(c.status), statusWords[c.status].name),
    el("span", { className: "name" }, c.title),
    el("small", {}, cost(c.usage)));
  summary.onclick = (event) => {
    event.preventDefault();
    const view = currentView();
    const others = view.open.filter((name) => name !== c.name);
    go({ ...view, open: view.open.includes(c.name) ? others : [...others, c.name] });
  };
  const row = el("details", {}, summary);
  rows.set(c.name, row);
  return row;
}

function addRows() {
  const added = listed.filter((c) => !rows.has(c.name)).slice(0, pageSize).map(rowOf);
  byId("list").append(...added);
  byId("more").hidden = rows.size === listed.length;
  return added;
}

function drawList(contexts) {
  listed = contexts;
  rows.clear();
  byId("list").replaceChildren(contexts.length ? "" : hint("No context passes these filters."));
  addRows();
}

// openRows makes a row's details when it is first opened. A link may open a row that is
// far down the list, and that one then comes first.
function openRows(names) {
  const open = new Set(names);
  byId("list").prepend(...listed.filter((c) => open.has(c.name) && !rows.has(c.name)).map(rowOf));
  byId("more").hidden = rows.size === listed.length;
  for (const [name, row] of rows) {
    row.open = open.has(name);
    if (row.open && row.children.length === 1) row.append(...detailsOf(contextByName.get(name)));
  }
}
