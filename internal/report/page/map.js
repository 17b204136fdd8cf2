// The map has a tile for each folder of the contexts that pass the filters.

const partsOf = (folder) => folder.match(/[^/]*\//g) ?? [];

// commonFolder returns the deepest folder that holds all of some contexts.
function commonFolder(contexts) {
  let common = folderOf(contexts[0]);
  for (const c of contexts) {
    while (!folderOf(c).startsWith(common)) common = partsOf(common).slice(0, -1).join("");
  }
  return common;
}

// tilesOf goes down to where the contexts part ways. Folders with failures come first.
function tilesOf(contexts) {
  const top = commonFolder(contexts);
  const bySubfolder = Map.groupBy(contexts, (c) => partsOf(folderOf(c).slice(top.length))[0] ?? "");
  const tiles = [...bySubfolder].map(([subfolder, inside]) => ({
    folder: subfolder ? commonFolder(inside) : top,
    only: !subfolder && bySubfolder.size > 1 ? "1" : "",
    total: inside.length,
    counts: countBy(inside, (c) => c.status),
  }));
  return tiles.sort((a, b) => (b.counts.failed ?? 0) - (a.counts.failed ?? 0) || b.total - a.total);
}

// folderLink is drawn anew by the click on it, so the focus goes to the folder's crumb.
function folderLink(view, folder, only, ...children) {
  const arrive = () => byId("crumbs").lastElementChild.focus();
  return viewLink({ ...view, folder, only, open: [] }, arrive, ...children);
}

// breakable lets a path wrap after each slash.
const breakable = (path) => path.split(/(?<=\/)/).flatMap((part) => [part, el("wbr", {})]);

function drawTile(view, above, tile) {
  const name = tile.folder.slice(above.length);
  const label = tile.only ? ["In no subfolder"] : breakable(name);
  const link = folderLink(view, tile.folder, tile.only,
    el("b", {}, ...label),
    el("span", { className: "total" }, count(tile.total, "context")),
    tile.counts.failed ? el("span", { className: "failed" }, `${number(tile.counts.failed)} failed`) : "",
    bar(tile.counts));
  link.className = "tile";
  return link;
}

function drawMap(view, contexts) {
  const parts = partsOf(view.folder);
  const crumbs = parts.map((part, i) => folderLink(view, parts.slice(0, i + 1).join(""), "", part));
  if (view.only) crumbs.push(folderLink(view, view.folder, view.only, "no subfolders"));
  byId("crumbs").replaceChildren(folderLink(view, "", "", "All folders"), ...crumbs);
  byId("crumbs").lastElementChild.ariaCurrent = "location";

  const hasSubfolders = contexts.some((c) => folderOf(c) !== view.folder);
  const tiles = hasSubfolders ? tilesOf(contexts) : [];
  // What all the tiles' paths have in common is said once.
  const above = tiles.length > 1 ? commonFolder(contexts) : view.folder;
  byId("above").textContent = `All are in ${above}`;
  byId("above").hidden = above === view.folder;
  const few = matchMedia("(max-width: 800px)").matches ? 8 : 40;
  byId("map").replaceChildren(...firstFew(tiles, few, (tile) => drawTile(view, above, tile)));
}
