// Draws the page, and then follows the address.

let drawnFilters = null;

function drawView() {
  const view = currentView();
  if (filtersOf(view) !== drawnFilters) {
    drawnFilters = filtersOf(view);
    const contexts = contextsIn(view);
    drawFilters(view, contexts);
    drawMap(view, contexts);
    drawList(contexts);
  }
  openRows(view.open);
}

drawHeader();
drawProgress(timeSpan());
drawSpend(timeSpan());
drawLeftOut();
drawBranches();
drawFailures();
makeFilters();
byId("folders").hidden = !report.contexts.some(folderOf);
drawView();
addEventListener("popstate", drawView);
if (location.hash) goToList();
