// A view is the filters of the list and its open rows. The address holds all of it, so
// a view can be linked to and reloaded, and Back leads to the one before.

const noFilters = { q: "", status: "", cause: "", state: "", folder: "", only: "" };

// currentView reads the address. With "only", the folder's subfolders are left out.
function currentView() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const filters = Object.keys(noFilters).map((name) => [name, parameters.get(name) ?? ""]);
  return { ...Object.fromEntries(filters), open: parameters.getAll("open") };
}

function addressOf(view) {
  const parameters = new URLSearchParams();
  for (const name of Object.keys(noFilters)) {
    if (view[name]) parameters.set(name, view[name]);
  }
  for (const name of view.open ?? []) parameters.append("open", name);
  return `#${parameters.toString().replaceAll("%2F", "/")}`;
}

const filtersOf = (view) => addressOf({ ...view, open: [] });

// go shows a view. With replace, Back skips the present one.
function go(view, { replace = false } = {}) {
  if (addressOf(view) === addressOf(currentView())) return;
  history[replace ? "replaceState" : "pushState"](null, "", addressOf(view));
  drawView();
}

// viewLink leads to a view, and then has arrive move the focus.
function viewLink(view, arrive, ...children) {
  const link = el("a", { href: addressOf(view) }, ...children);
  link.onclick = (event) => {
    const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (wantsNewTab) return;
    event.preventDefault();
    go(view);
    arrive();
  };
  return link;
}

// listLink leads from further up the page to the list, with no other filters.
const listLink = (view, ...children) => viewLink({ ...noFilters, open: [], ...view }, goToList, ...children);

function goToList() {
  const row = byId("list").querySelector("details[open]");
  byId("results").focus({ preventScroll: true });
  (row ?? byId("results")).scrollIntoView();
  row?.querySelector("summary").focus({ preventScroll: true });
}

const pathOf = (c) => c.file || c.title;
const folderOf = (c) => pathOf(c).slice(0, pathOf(c).lastIndexOf("/") + 1);
const contextByName = new Map(report.contexts.map((c) => [c.name, c]));
const branchByContext = new Map(report.open.flatMap((branch) => branch.contexts.map((name) => [name, branch])));

function searchText(c) {
  const logs = (c.tries ?? []).map((attempt) => attempt.log);
  c.searchText ??= [c.title, c.name, c.file, statusWords[c.status].name, c.branch, c.failure?.cause, ...logs].join("\n").toLowerCase();
  return c.searchText;
}

// contextsIn is what every count of the list, the filters and the map comes from.
function contextsIn(view) {
  const words = view.q.toLowerCase().split(/\s+/).filter(Boolean);
  return report.contexts.filter((c) =>
    (!view.status || c.status === view.status) &&
    (!view.cause || c.failure?.id === view.cause) &&
    (!view.state || branchByContext.get(c.name)?.state === view.state) &&
    (view.only ? folderOf(c) === view.folder : folderOf(c).startsWith(view.folder)) &&
    words.every((word) => searchText(c).includes(word)));
}

function countBy(contexts, keyOf) {
  const counts = {};
  for (const c of contexts) counts[keyOf(c)] = (counts[keyOf(c)] ?? 0) + 1;
  return counts;
}
