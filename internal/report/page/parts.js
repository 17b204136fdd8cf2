// The report's data, the words for it, and the small parts that every section uses.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);

// The statuses and the states are in the order in which the page shows them.
const statusWords = {
  finished: { name: "Finished", meaning: `Merged into ${report.base}, or marked as done` },
  unchanged: { name: "Unchanged", meaning: "Its steps changed nothing" },
  branchPushed: { name: "Pushed", meaning: "On a branch that waits for a merge" },
  committed: { name: "Committed", meaning: "Done, and not pushed yet" },
  declined: { name: "Declined", meaning: "Rejected, or closed without a merge" },
  reverted: { name: "Reverted", meaning: "Merged, and then taken back" },
  failed: { name: "Failed", meaning: "Its last attempt failed" },
  blocked: { name: "Blocked", meaning: "Waits for another context" },
  toDo: { name: "To do", meaning: "Has not run yet" },
};
const stateWords = {
  ready: { name: "Ready", meaning: "Can be merged" },
  conflicted: { name: "Conflicted", meaning: `Does not merge into ${report.base}` },
  checksFailed: { name: "Failing checks", meaning: `Fails a check that ${report.base} passes` },
  changesRequested: { name: "Changes requested", meaning: "Has a comment with no answer" },
  needsPerson: { name: "Needs a person", meaning: "Has a problem that lump cannot repair" },
  waiting: { name: "Waiting", meaning: "Waits for checks or for a review" },
  obsolete: { name: "Obsolete", meaning: "A merge would change nothing" },
};
const statuses = Object.keys(statusWords).filter((status) => report.counts[status]);
const states = Object.keys(stateWords).filter((state) => report.open.some((branch) => branch.state === state));

const number = (n) => n.toLocaleString("en");
const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
const when = (seconds) => new Date(seconds * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
const dollars = (usd) => usd.toLocaleString("en", { style: "currency", currency: "USD", maximumFractionDigits: usd < 0.01 ? 4 : 2 });
const tokens = (usage) => (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);

function cost(usage) {
  if (usage.usd) return dollars(usage.usd);
  return tokens(usage) ? count(tokens(usage), "token") : "";
}

function duration(seconds) {
  if (seconds < 90) return `${seconds.toFixed(1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

// el makes an element. Strings among its children become text, never markup.
function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const hint = (...children) => el("p", { className: "hint" }, ...children);
const dot = (status) => el("span", { className: "dot", style: `background: var(--${status})` });

// bar shows the share of each status.
function bar(counts) {
  const part = (status) => el("span", { style: `flex: ${counts[status]}; background: var(--${status})` });
  return el("span", { className: "bar" }, ...statuses.filter((status) => counts[status]).map(part));
}

function pullRequestLink(url, text) {
  return /^https?:\/\//.test(url) ? el("a", { href: url, rel: "noreferrer" }, text) : "";
}

// command shows a command line with a button that copies it.
function command(text) {
  const code = el("code", {}, text);
  const button = el("button", { ariaLive: "polite" }, "Copy");
  button.onblur = () => (button.textContent = "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  };
  return el("div", { className: "command" }, code, button);
}

// focusOn gives the focus to an element, or to the first control inside it.
function focusOn(node) {
  const controls = "a, button, summary";
  const target = node.matches(controls) ? node : node.querySelector(controls);
  target?.focus();
}

// firstFew draws the first items, and a button that draws more.
function firstFew(items, few, draw) {
  const nodes = items.slice(0, few).map(draw);
  if (items.length <= few) return nodes;
  const button = el("button", { className: "rest" }, `Show more (${number(items.length - few)})`);
  button.onclick = () => {
    const more = firstFew(items.slice(few), 100, draw);
    button.replaceWith(...more);
    focusOn(more[0]);
  };
  return [...nodes, button];
}
