// The sections that no filter changes: the key, the repositories that are left out, the open
// branches and the failures.

function drawHeader() {
  const finished = `${number(report.counts.finished ?? 0)} of ${count(report.contexts.length, "context")} finished`;
  byId("headline").append(`${finished} on ${report.base} · ${when(report.made)}`);
  byId("bar").append(bar(report.counts));
  byId("key").append(...statuses.map((status) => el("div", {},
    el("dt", {}, dot(status), listLink({ status }, `${statusWords[status].name} ${number(report.counts[status])}`)),
    el("dd", {}, statusWords[status].meaning))));
}

function drawLeftOut() {
  if (!report.leftOut) return;
  const item = (row) => el("div", { className: "branch" }, el("span", { className: "name" }, row.repo), hint(row.error ?? `Skipped, since it is ${row.skipped}`));
  const errorsFirst = report.leftOut.toSorted((a, b) => Boolean(b.error) - Boolean(a.error));
  byId("leftOut").hidden = false;
  byId("leftOut").append(el("div", {}, ...firstFew(errorsFirst, 5, item)));
}

function group(title, link, ...children) {
  return el("div", { className: "group" }, el("div", { className: "title" }, el("h3", {}, title), link), ...children);
}

function branchItem(branch) {
  const pull = pullRequestLink(branch.pullRequest, branch.number ? `#${branch.number}` : "pull request");
  return el("div", { className: "branch" }, el("span", { className: "name" }, branch.branch), " ", pull, branch.reason ? hint(branch.reason) : "");
}

function drawBranches() {
  if (!states.length) return byId("branches").append(hint("No branch waits for a merge."));
  byId("branches").append(...states.map((state) => {
    const branches = report.open.filter((branch) => branch.state === state);
    const contexts = contextsIn({ ...noFilters, state });
    return group(
      `${stateWords[state].name}: ${count(branches.length, "branch", "branches")}`,
      listLink({ state }, count(contexts.length, "context")),
      hint(stateWords[state].meaning),
      ...firstFew(branches, 3, branchItem),
      report.next[state] ? command(report.next[state]) : "");
  }));
}

function drawFailures() {
  if (!report.failures.length) return byId("failures").append(hint("No context has failed."));
  byId("failures").append(...firstFew(report.failures, 5, (failure) => {
    const example = contextByName.get(failure.contexts[0]);
    return group(
      failure.cause,
      listLink({ cause: failure.id }, count(failure.contexts.length, "context")),
      hint(`At ${failure.step}, as in `, listLink({ cause: failure.id, open: [example.name] }, example.title)),
      command(failure.command));
  }));
}
