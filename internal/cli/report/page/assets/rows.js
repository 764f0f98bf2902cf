// @ts-check

/** The findings, most urgent first. A container may have several. @type {Record<string, string>} */
const findings = { oom: "OOM-killed", under: "Under-provisioned", over: "Wasteful", held: "Left alone", fine: "Right-sized" };

/** A row, with what sorting and filtering need. Changes are over all replicas. @param {Row} row */
function newItem(row) {
  const change = row.sizes.map((size, r) => (row.pods * (size.to - size.from)) / resources[r].unit);
  const costs = change.map((units, r) => units * data.monthly[r]);
  const has = (/** @type {string} */ fit) => row.sizes.some((size) => size.fit === fit);
  const flags = Object.entries({ oom: row.ooms, under: has("under"), over: has("over"), held: row.sizes.some((size) => size.held) })
    .flatMap(([flag, on]) => (on ? [flag] : []));
  const title = `${row.ns}/${row.name}`;
  return {
    row, title, change, open: false,
    flags: flags.length || !row.sizes.some((size) => size.from) ? flags : ["fine"],
    freed: costs.reduce((sum, cost) => sum + Math.max(-cost, 0), 0),
    added: costs.reduce((sum, cost) => sum + Math.max(cost, 0), 0),
    text: [title, row.kind, row.c, row.status, row.why, ...Object.entries(row.labels ?? {}).map((pair) => pair.join("="))].join(" ").toLowerCase(),
  };
}

/** @typedef {ReturnType<typeof newItem>} Item */

/** @param {Item} item @param {number} r */
function sizeCell(item, r) {
  const { from, to, fromMax, toMax, held, fit } = item.row.sizes[r], resource = resources[r];
  const cell = element("td", "number", from || item.row.pods ? amount(resource, from) : "unknown");
  if (to !== from) cell.append(" → ", element("span", fit ?? "", amount(resource, to)));
  if (fromMax !== toMax) cell.append(element("small", "", `limit ${amount(resource, fromMax)} → ${amount(resource, toMax)}`));
  if (held) cell.append(element("small", "", "left alone"));
  if (fit === "under" && to <= from) cell.append(element("small", "", element("span", "under", "uses more")));
  cell.dataset.title = `${resource.name} request`;
  return cell;
}

/** @param {Item} item */
function cells(item) {
  const { row } = item, net = item.added - item.freed;
  const badges = item.flags.map((flag) => element("span", `badge ${flag}`, flag === "oom" ? counted(row.ooms ?? 0, "OOM kill") : findings[flag]));
  const status = element("td", "", ...badges);
  const unanswered = row.status !== "ok" || row.sizes.some((size) => size.held || (size.fit === "under" && size.to <= size.from));
  if (unanswered && row.why) status.append(element("small", "why", row.why));
  else if (row.partial) status.append(element("small", "", `from only ${counted(row.hours, "hour")} of history`));
  const pods = element("td", "number", whole.format(row.pods));
  const money = element("td", "number", Math.abs(net) < 0.005 ? "–" : element("span", net < 0 ? "over" : "under", `${net < 0 ? "−" : "+"}${cents.format(Math.abs(net))}`));
  pods.dataset.title = "Pods";
  money.dataset.title = `${data.currency} a month`;
  return [status, pods, sizeCell(item, 0), sizeCell(item, 1), money];
}

/** Puts the charts under a row that is on the page. @param {HTMLElement} tr @param {Row} row */
function showDetail(tr, row) {
  const figures = resources.map(() => element("figure", ""));
  const facts = [`History: ${counted(row.hours, "hour")}. Times are in ${timeZone}.`, row.why ? `Rules: ${row.why}.` : ""];
  const cell = element("td", "", element("div", "charts", ...figures), element("p", "soft", facts.join(" ")));
  cell.colSpan = tr.children.length;
  tr.after(element("tr", "detail", cell));
  figures.forEach((figure, r) => drawChart(figure, row, r));
}

/** @param {HTMLElement} body @param {Item} item */
function appendRow(body, item) {
  const { row } = item, button = element("button", "open", item.title);
  const about = [row.kind, row.c, ...Object.entries(row.labels ?? {}).map((pair) => pair.join("="))];
  const heading = element("th", "", button, element("small", "", about.join(" · ")));
  heading.scope = "row";
  const tr = body.appendChild(element("tr", "row", heading, ...cells(item)));
  const show = () => {
    button.setAttribute("aria-expanded", String(item.open));
    if (item.open) showDetail(tr, row);
    else if (tr.nextElementSibling?.className === "detail") tr.nextElementSibling.remove();
  };
  button.addEventListener("click", () => {
    item.open = !item.open;
    show();
  });
  show();
}

/** What puts a container at risk, in a few words. @param {Item} item */
function risk({ row }) {
  const short = row.sizes.flatMap((size, r) => {
    const more = size.to > size.from ? `→ ${resources[r].exact(size.to)}` : "is exceeded";
    return size.fit === "under" ? [`${resources[r].name} ${amount(resources[r], size.from)} ${more}`.replaceAll(" ", "\u00a0")] : [];
  });
  return element("span", row.ooms ? "oom" : "under", [...(row.ooms ? [counted(row.ooms, "OOM kill")] : []), ...short].join(" · "));
}
