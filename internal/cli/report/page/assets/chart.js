// @ts-check

const chartHeight = 170;
const margin = { left: 52, right: 4, top: 12, bottom: 20 };

/** The run's zone, unless this browser doesn't know it. */
const timeZone = (() => {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: data.zone }).resolvedOptions().timeZone;
  } catch {
    return "UTC";
  }
})();
const clock = new Intl.DateTimeFormat("en-GB", { timeZone, hour: "2-digit", minute: "2-digit" });
const calendar = new Intl.DateTimeFormat("en-GB", { timeZone, weekday: "short", day: "numeric" });

/** @param {number} hour */
const timeOf = (hour) => Date.parse(data.from) + hour * 3600e3;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...(Node | string)} children */
function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** Each hour's maximum, or null for a gap. @param {Size} size */
function decode(size) {
  return [...(size.use ?? "")].map((character) => {
    const level = data.levels.indexOf(character);
    return level < 0 ? null : (level * (size.top ?? 0)) / (data.levels.length - 1);
  });
}

/** The stretches of hours that are all measured, or all missing. @param {(number | null)[]} values */
function stretches(values) {
  /** @type {{start: number, end: number, missing: boolean}[]} */
  const all = [];
  values.forEach((value, hour) => {
    const last = all.at(-1);
    if (last?.missing === (value === null)) last.end++;
    else all.push({ start: hour, end: hour + 1, missing: value === null });
  });
  return all;
}

/** A round step that reaches `most` in at most four. @param {number} most @param {Resource} resource */
function gridStep(most, resource) {
  const steps = resource.unit === 1024 ? [1, 2, 4, 8] : [1, 2, 5, 10];
  const power = steps[3] ** Math.floor(Math.log(most / 4) / Math.log(steps[3]));
  return power * (steps.find((step) => 4 * step * power >= most) ?? steps[3]);
}

/**
 * @param {(number | null)[]} values @param {{kind: string, value: number}[]} lines
 * @param {number[]} kills @param {Resource} resource @param {number} width
 */
function plot(values, lines, kills, resource, width) {
  const most = Math.max(1, ...values.map((v) => v ?? 0), ...lines.map((line) => line.value)) * 1.05;
  const x = (/** @type {number} */ hour) => margin.left + (hour * (width - margin.left - margin.right)) / values.length;
  const y = (/** @type {number} */ v) => margin.top + (1 - v / most) * (chartHeight - margin.top - margin.bottom);
  const across = (/** @type {number} */ v, kind = "") => shape("line", { class: kind, x1: x(0), x2: x(values.length), y1: y(v), y2: y(v) });
  const svg = shape("svg", { viewBox: `0 0 ${width} ${chartHeight}`, role: "img" });
  for (let v = 0, step = gridStep(most, resource); v <= most; v += step) {
    svg.append(across(v), shape("text", { x: margin.left - 6, y: y(v) + 4, "text-anchor": "end" }, v ? resource.short(v) : "0"));
  }
  const midnights = [...values.keys()].filter((hour) => clock.format(timeOf(hour)).startsWith("00"));
  midnights.forEach((hour, day) => {
    svg.append(shape("line", { x1: x(hour), x2: x(hour), y1: y(0), y2: y(0) + 5 }));
    const crowded = x(24) - x(0) < 46 && day % 2 === 1;
    if (!crowded && x(hour) < width - 42) svg.append(shape("text", { x: x(hour), y: chartHeight - 4 }, calendar.format(timeOf(hour))));
  });
  for (const { start, end, missing } of stretches(values)) {
    const wide = x(end) - x(start);
    if (missing) {
      svg.append(shape("rect", { class: "gap", x: x(start), y: y(most), width: wide, height: y(0) - y(most) }));
      if (wide > 48) svg.append(shape("text", { x: x(start) + wide / 2, y: y(0) - 6, "text-anchor": "middle" }, "no data"));
    } else {
      const steps = values.slice(start, end).map((v, i) => `V${y(v ?? 0).toFixed(1)}H${x(start + i + 1).toFixed(1)}`);
      svg.append(shape("path", { class: "usage", d: `M${x(start)},${y(0)}${steps.join("")}V${y(0)}Z` }));
    }
  }
  svg.append(...lines.map((line) => across(line.value, `level ${line.kind}`)));
  svg.append(...kills.map((hour) => shape("path", { class: "kill", d: `M${x(hour + 0.5) - 5},1h10l-5,9Z` })));
  values.forEach((v, hour) => {
    const tip = `${calendar.format(timeOf(hour))} ${clock.format(timeOf(hour))}: ${v === null ? "no data" : `up to ${resource.short(v)}`}`;
    svg.append(shape("rect", { x: x(hour), y: 0, width: x(1) - x(0), height: y(0), fill: "transparent" }, shape("title", {}, tip)));
  });
  return svg;
}

/** Fills a figure that is already on the page, and so has a width. @param {HTMLElement} figure @param {Row} row @param {number} r */
function drawChart(figure, row, r) {
  const resource = resources[r], size = row.sizes[r], values = decode(size), top = size.top ?? 0;
  const kills = r === 1 ? row.kills ?? [] : [];
  const lines = [
    { kind: "declared", title: size.now ? "Declared" : "Current", value: size.from },
    { kind: "running", title: "Current", value: size.now ?? 0 },
    { kind: "recommended", title: "Recommended", value: size.held ? 0 : size.to },
    // A limit far above the rest would flatten the chart.
    { kind: "limit", title: "Limit", value: size.fromMax && size.fromMax !== size.from && size.fromMax <= 2 * top ? size.fromMax : 0 },
  ].filter((line) => line.value > 0);
  const [from, to] = [amount(resource, size.fromMax), amount(resource, size.toMax)];
  figure.replaceChildren(element("figcaption", "", element("b", "", resource.name), element("span", "soft", ` · limit ${from === to ? from : `${from} → ${to}`}`)));
  if (values.length === 0) {
    figure.append(element("p", "soft", "No whole hour of usage was measured this week."));
    return;
  }
  const legend = [
    element("span", "usage", `Usage, peak ${resource.exact(top)}`),
    ...lines.map((line) => element("span", line.kind, `${line.title} ${resource.exact(line.value)}`)),
    ...(kills.length ? [element("span", "kill", "OOM kill")] : []),
  ];
  const svg = plot(values, lines, kills, resource, Math.max(figure.clientWidth, 200));
  const gaps = counted(values.filter((v) => v === null).length, "hour");
  svg.setAttribute("aria-label", `${resource.name} over 7 days, ${gaps} without data. ${legend.map((entry) => entry.textContent).join(". ")}`);
  figure.append(svg, element("div", "legend", ...legend));
}
