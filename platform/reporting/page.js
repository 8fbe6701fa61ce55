// The interactive part of report.html. It reads what page_data.py writes.
// `view` is all that the reader has chosen, and everything on show is drawn from it.

const NARROW = 600; // pixels
const PRINTED_WIDTH = 660;
const LONGEST_AXIS_TITLE = 45; // characters
const SPLIT_NAMES = { val: "validation", test: "test" };

const byId = (id) => document.getElementById(id);
const datasets = JSON.parse(byId("datasets").textContent);
const controls = byId("controls");
const plot = byId("plot");
let printing = false;

for (const dataset of datasets) {
  dataset.models = dataset.methods.flatMap((method, methodPlace) =>
    method.models.map((model, place) => Object.assign(model, { method, id: `${methodPlace}.${place}` })),
  );
  dataset.metrics.forEach((metric, place) => {
    metric.place = place;
  });
}

// ---- What the reader has chosen

const view = {
  dataset: "",
  split: "val",
  x: "",
  y: "",
  colour: null,
  hidden: [], // the labels of methods
  whole: false,
  zoom: null, // the ranges of x and y that the reader has dragged out
  chosen: "",
  gap: "",
  bound: "", // as typed. While there is one, it decides what is chosen
};

const currentDataset = () => datasets.find((dataset) => dataset.name === view.dataset) ?? datasets[0];
const metricNamed = (name) => currentDataset().metrics.find((metric) => metric.name === name);
const chosenModel = () => currentDataset().models.find((model) => model.id === view.chosen);
const isShown = (method) => !view.hidden.includes(method.label);
const shownModels = () => currentDataset().models.filter((model) => isShown(model.method));
const figureOf = (model, metric) => model[view.split][metric.place];
const currentBounds = () => currentDataset().bounds.find(({ metric }) => metric === view.gap);

/** The loosest of the page's bounds that is within the typed one, and what `pick` takes under it, if anything. */
function underBound() {
  if (view.bound === "") return null;
  const { metric, ideal, step, last_step, choices } = currentBounds();
  const [direction, comparison] = metricNamed(metric).maximise ? [-1, ">="] : [1, "<="];
  const limitAt = (steps) => Number((ideal + direction * steps * step).toPrecision(10));
  const steps = Math.min(Math.floor((direction * (view.bound - ideal)) / step + 1e-6), last_step);
  return {
    limit: limitAt(steps),
    where: `${metric}${comparison}${limitAt(steps)}`,
    tightest: choices.length ? limitAt(choices[0].first_step) : null,
    choice: choices.findLast(({ first_step }) => first_step <= steps),
  };
}

/** A study's point has a trial from each fold, and `pick` takes the first fold's. No point need have it. */
function modelOfTrial(trial) {
  const models = currentDataset().models.filter((model) => model.trials[0] === trial);
  return models.find((model) => model.is_knee) ?? models[0];
}

/** Apply `changes`, give a default to whatever the data set lacks, and draw. The view is kept for Back and reload. */
function update(changes) {
  Object.assign(view, changes);
  const dataset = currentDataset();
  const [accuracy, ...others] = dataset.objectives;
  view.dataset = dataset.name;
  view.y = metricNamed(view.y) ? view.y : accuracy;
  view.x = metricNamed(view.x) ? view.x : others[0];
  view.colour = view.colour === "" || metricNamed(view.colour) ? view.colour : (others[1] ?? "");
  if (!currentBounds()) Object.assign(view, { gap: dataset.bounds[0]?.metric ?? "", bound: "" });
  const bound = underBound();
  if (bound) view.chosen = modelOfTrial(bound.choice?.trial)?.id ?? "";
  else if (!chosenModel()) view.chosen = dataset.first_chosen;
  remember();
  showControls();
  byId("bound-note").textContent = bound ? boundNote(bound) : "";
  showChosen();
  showCommand(bound);
  return drawPlot();
}

const choose = (id) => update({ chosen: id, bound: "" });

function remember() {
  history.replaceState(view, "");
}

// ---- Text. Users' names only ever enter the page as text.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Plotly reads a little HTML in its labels. */
const forPlotly = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Three decimals, or two figures of a very small number. */
function numberText(value) {
  if (value === null) return "–";
  return value !== 0 && Math.abs(value) < 0.01 ? value.toPrecision(2) : value.toFixed(3);
}

function limitsText(model, metric) {
  const low = view.split === "test" ? model.low?.[metric.place] : null;
  return (low ?? null) === null ? "" : `(${numberText(low)}, ${numberText(model.high[metric.place])})`;
}

function modelTitle(model) {
  const notes = [];
  if (model.is_knee && !model.name.endsWith("knee")) notes.push("knee");
  if (!model.on_front) notes.push("off the front");
  if (model.useless) notes.push(`useless: ${model.useless}`);
  return notes.length ? `${model.name} (${notes.join(", ")})` : model.name;
}

function menuText(model) {
  const objectives = currentDataset().objectives.map(metricNamed);
  const figures = objectives.map((metric) => `${metric.title} ${numberText(figureOf(model, metric))}`);
  return `${modelTitle(model)}: ${figures.join(", ")}`;
}

/** The metrics on the axes, and then the other objectives. */
function metricsOnShow() {
  const names = new Set([view.y, view.x, view.colour, ...currentDataset().objectives]);
  return [...names].map(metricNamed).filter(Boolean);
}

// ---- The controls

function optionGroup(label, options) {
  return element("optgroup", { label }, ...options.map(([value, text]) => new Option(text, value)));
}

function metricOptions(dataset) {
  const sections = { Objectives: [], Accuracy: [], Fairness: [], "Fairness for one attribute": [] };
  for (const metric of dataset.metrics) {
    let section = metric.is_gap ? "Fairness" : "Accuracy";
    if (metric.name.includes(".")) section = "Fairness for one attribute";
    if (dataset.objectives.includes(metric.name)) section = "Objectives";
    sections[section].push([metric.name, metric.full_title]);
  }
  return Object.entries(sections)
    .filter(([, options]) => options.length)
    .map(([label, options]) => optionGroup(label, options));
}

function legendEntry(method) {
  const box = element("input", { type: "checkbox", name: "method", value: method.label });
  const symbol = element("span", { ariaHidden: "true" }, method.character);
  symbol.dataset.colour = method.colour;
  return element("label", {}, box, symbol, ` ${method.label}`);
}

/** Menus are filled only when the data set changes, so that a control keeps the keyboard's focus. */
function fillControls(dataset) {
  const { x, y, colour, chosen, gap } = controls.elements;
  x.replaceChildren(...metricOptions(dataset));
  y.replaceChildren(...metricOptions(dataset));
  colour.replaceChildren(new Option("Method", ""), ...metricOptions(dataset));
  const modelOptions = (method) => method.models.map((model) => [model.id, ""]);
  chosen.replaceChildren(...dataset.methods.map((method) => optionGroup(method.label, modelOptions(method))));
  const gaps = dataset.bounds.map(({ metric }) => metricNamed(metric));
  gap.replaceChildren(...gaps.map(({ name, title, maximise }) => new Option(`${title} ${maximise ? "≥" : "≤"}`, name)));
  for (const id of ["bound-gap", "bound-limit"]) byId(id).hidden = !gaps.length;
  byId("legend").replaceChildren(...dataset.methods.map(legendEntry));
  controls.dataset.filledFor = dataset.name;
}

function showControls() {
  const dataset = currentDataset();
  if (controls.dataset.filledFor !== dataset.name) fillControls(dataset);
  for (const field of controls.querySelectorAll("select, [type=number]")) field.value = view[field.name];
  for (const [place, model] of dataset.models.entries()) controls.elements.chosen[place].text = menuText(model);
  controls.elements.whole.checked = view.whole;
  for (const box of byId("legend").querySelectorAll("input")) {
    box.checked = !view.hidden.includes(box.value);
    box.nextSibling.style.color = view.colour ? "" : box.nextSibling.dataset.colour;
  }
  byId("split-note").className = view.split;
  byId("split-note").textContent = splitNote(dataset);
}

function splitNote(dataset) {
  if (view.split === "test") {
    return "Test rows. Do not choose a model here: the figures of a model that is chosen on test flatter it.";
  }
  if (dataset.folds > 1) {
    return (
      `Validation rows, averaged over ${dataset.folds} folds. Each fold's validation rows are the others' test ` +
      "rows, so fix the bound that you will report before you look."
    );
  }
  return "Validation rows. Choose here, and then switch to the test rows for the figures to report.";
}

function boundNote({ limit, where, tightest, choice }) {
  if (tightest === null) return "No useful model meets any bound on this gap.";
  if (!choice) return `The tightest bound on this page that a useful model meets on validation is ${tightest}.`;
  const rows = currentDataset().folds > 1 ? "the first fold's validation rows" : "the validation rows";
  const sentences = [`With ${where} on ${rows}, pick takes ${choice.trial}.`];
  if (limit !== Number(view.bound)) sentences.unshift(`The page knows the choice at ${limit}, the next tighter bound.`);
  if (!chosenModel()) sentences.push("No point of the plot holds that trial.");
  if (choice.moved)
    sentences.push("It moves the threshold to meet the bound, so its decisions are not those shown here.");
  return sentences.join(" ");
}

controls.addEventListener("submit", (event) => event.preventDefault());

controls.addEventListener("change", ({ target }) => {
  if (["dataset", "split", "x", "y", "whole"].includes(target.name)) view.zoom = null;
  if (target.name === "method") {
    const others = view.hidden.filter((label) => label !== target.value);
    update({ hidden: target.checked ? others : [...others, target.value] });
  } else if (target.name === "dataset") {
    update({ dataset: target.value, chosen: "", bound: "" });
  } else if (target.name === "chosen") {
    const { label } = currentDataset().models.find((model) => model.id === target.value).method;
    update({ chosen: target.value, bound: "", hidden: view.hidden.filter((other) => other !== label) });
  } else {
    update({ [target.name]: target.type === "checkbox" ? target.checked : target.value });
  }
});

// ---- The plot

const hasBars = (model) => view.split === "test" && model.low && (model.is_knee || model.id === view.chosen);

function hoverText(model) {
  const figures = metricsOnShow().map((metric) =>
    `${metric.full_title}: ${numberText(figureOf(model, metric))} ${limitsText(model, metric)}`.trim(),
  );
  return [modelTitle(model), ...figures, ...model.settings].map(forPlotly).join("<br>");
}

function errorBars(models, metric, color) {
  const reach = (end) =>
    models.map((model) => (hasBars(model) ? model[end][metric.place] - figureOf(model, metric) : 0));
  const arrayminus = reach("low").map((distance) => -distance);
  return { visible: models.some(hasBars), array: reach("high"), arrayminus, color, thickness: 1, width: 0 };
}

function methodTrace(method, onFront, isNarrow) {
  const models = method.models.filter((model) => model.on_front === onFront);
  const [x, y, shade] = [view.x, view.y, view.colour].map(metricNamed);
  const { objectives } = currentDataset();
  const isCurve = onFront && objectives.length === 2 && objectives.every((name) => [view.x, view.y].includes(name));
  const color = shade ? "#888888" : method.colour;
  const fill = shade ? { color: models.map((model) => figureOf(model, shade)), coloraxis: "coloraxis" } : { color };
  return {
    name: forPlotly(method.label),
    showlegend: onFront,
    mode: isCurve ? "lines+markers" : "markers",
    opacity: onFront ? 1 : 0.3,
    x: models.map((model) => figureOf(model, x)),
    y: models.map((model) => figureOf(model, y)),
    error_x: errorBars(models, x, color),
    error_y: errorBars(models, y, color),
    customdata: models.map((model) => model.id),
    text: models.map(hoverText),
    hoverinfo: isNarrow ? "none" : "text", // on a phone, the label would cover the plot
    line: { color, width: 1.3 },
    marker: {
      ...fill,
      symbol: method.symbol,
      opacity: 1,
      size: models.map((model) => (model.is_knee ? 14 : 9)),
      line: { color: "#1c2330", width: models.map((model) => (model.is_knee ? 1.2 : shade ? 0.5 : 0)) },
    },
  };
}

function ringTrace(model) {
  return {
    name: "chosen",
    mode: "markers",
    hoverinfo: "skip",
    x: [figureOf(model, metricNamed(view.x))],
    y: [figureOf(model, metricNamed(view.y))],
    marker: { symbol: "circle-open", size: 28, color: "#1c2330", line: { width: 2 } },
  };
}

const floorOf = (metric) => (view.split === "test" ? metric.floor : null);

/** The models that set the scales. Poor trials and the constant predictor would flatten the fronts. */
function modelsInScale() {
  const isOnAFront = (model) => model.on_front && !model.method.is_constant;
  return shownModels().filter((model) => view.whole || model.id === view.chosen || isOnAFront(model));
}

function paddedRange(values) {
  const defined = values.filter((value) => value !== null);
  if (!defined.length) return [0, 1];
  const [low, high] = [Math.min(...defined), Math.max(...defined)];
  const margin = 0.06 * (high - low || Math.abs(high) / 10 || 1);
  return [low - margin, high + margin];
}

function rangeOf(metric) {
  const models = modelsInScale();
  const limits = models.filter(hasBars).flatMap((model) => [model.low[metric.place], model.high[metric.place]]);
  const fair = metric.is_gap ? [metric.maximise ? null : 0, floorOf(metric)] : [];
  return paddedRange([...models.map((model) => figureOf(model, metric)), ...limits, ...fair]);
}

const axisName = ({ title, full_title }) => forPlotly(full_title.length > LONGEST_AXIS_TITLE ? title : full_title);

function axis(which) {
  const metric = metricNamed(view[which]);
  const text = `${axisName(metric)}<br>(${SPLIT_NAMES[view.split]}; ${metric.better})`;
  const range = [...(view.zoom?.[which] ?? rangeOf(metric))];
  return { title: { text, standoff: 6 }, range, automargin: true, zeroline: false, showline: true };
}

function floorStrips() {
  const strip = { type: "rect", fillcolor: "#ececec", line: { width: 0 }, layer: "below" };
  const [across, up] = [view.x, view.y].map(metricNamed);
  const strips = [];
  if (floorOf(across)) strips.push({ ...strip, x0: +across.maximise, x1: across.floor, yref: "paper", y0: 0, y1: 1 });
  if (floorOf(up)) strips.push({ ...strip, y0: +up.maximise, y1: up.floor, xref: "paper", x0: 0, x1: 1 });
  return strips;
}

function colourAxis(metric, isNarrow) {
  const [cmin, cmax] = paddedRange(modelsInScale().map((model) => figureOf(model, metric)));
  const title = { text: axisName(metric), side: isNarrow ? "top" : "right" };
  const colorbar = { title, thickness: 10, outlinewidth: 0, orientation: isNarrow ? "h" : "v" };
  return { cmin: Math.max(cmin, 0), cmax, colorscale: "Viridis", reversescale: metric.maximise, colorbar };
}

function plotNote(layout) {
  const within = (model, name, [low, high]) =>
    figureOf(model, metricNamed(name)) >= low && figureOf(model, metricNamed(name)) <= high;
  const isInside = (model) => within(model, view.x, layout.xaxis.range) && within(model, view.y, layout.yaxis.range);
  const outside = shownModels().filter((model) => !isInside(model));
  const constant = outside.find((model) => model.method.is_constant);
  const sentences = [
    `Large points are knees${view.split === "test" ? ", with 95% intervals" : ""}; the ring marks the chosen model.`,
  ];
  if (shownModels().some((model) => !model.on_front)) sentences.push("Faint points are off the validation front.");
  if (layout.shapes.length) sentences.push("Grey is the noise floor, which a perfectly fair model would show.");
  if (constant) {
    const figures = [view.y, view.x]
      .map(metricNamed)
      .map((metric) => `${metric.title} ${numberText(figureOf(constant, metric))}`);
    sentences.push(`The constant predictor is off the scale, at ${figures.join(" and ")}.`);
  }
  const trials = outside.length - (constant ? 1 : 0);
  if (trials) sentences.push(`${trials} ${trials === 1 ? "trial is" : "trials are"} off the scale.`);
  return sentences.join(" ");
}

function drawPlot() {
  const width = printing ? PRINTED_WIDTH : controls.clientWidth;
  const isNarrow = width < NARROW;
  const methods = currentDataset().methods.filter(isShown);
  const traces = [false, true].flatMap((onFront) => methods.map((method) => methodTrace(method, onFront, isNarrow)));
  if (shownModels().includes(chosenModel())) traces.push(ringTrace(chosenModel()));
  const layout = {
    width,
    height: isNarrow ? 380 : 440,
    margin: { t: 10, r: 8, b: 40, l: 45 },
    font: { family: "system-ui, sans-serif", size: isNarrow ? 11 : 13 },
    showlegend: false,
    hovermode: "closest",
    hoverlabel: { align: "left" },
    dragmode: isNarrow ? false : "zoom", // on a phone, a drag must scroll the page
    xaxis: axis("x"),
    yaxis: axis("y"),
    shapes: floorStrips(),
  };
  if (view.colour) layout.coloraxis = colourAxis(metricNamed(view.colour), isNarrow);
  byId("plot-note").textContent = plotNote(layout);
  byId("zoom-note").textContent = view.zoom ? "Double-click to zoom out." : "";
  return Plotly.react(plot, traces, layout, { displayModeBar: false, doubleClick: false, showTips: false });
}

/** Plotly's own way back from a zoom goes to the first ranges that it drew, so the view holds the zoom. */
function listenToPlot() {
  plot.on("plotly_click", ({ points }) => choose(points[0].customdata));
  plot.on("plotly_doubleclick", () => update({ zoom: null }));
  plot.on("plotly_relayout", (changes) => {
    const { xaxis, yaxis } = plot.layout;
    if (Object.keys(changes).some((key) => key.includes("range"))) update({ zoom: { x: xaxis.range, y: yaxis.range } });
  });
}

// Plotly takes a tap as a click, and would take the mouse events that the browser sends after it as a second one.
plot.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());

plot.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const x = metricNamed(view.x);
  const models = modelsInScale();
  if (!step || event.altKey || !models.length) return;
  event.preventDefault();
  models.sort((first, second) => figureOf(first, x) - figureOf(second, x));
  const next = models[models.indexOf(chosenModel()) + step] ?? models.at(step < 0 ? 0 : -1);
  choose(next.id);
});

byId("save-plot").addEventListener("click", () => {
  const layout = { ...plot.layout, showlegend: true, legend: { orientation: "h", y: 1.02, yanchor: "bottom" } };
  const filename = `${view.y}_${view.x}_${SPLIT_NAMES[view.split]}`.replace(/\W+/g, "_");
  Plotly.downloadImage({ data: plot.data, layout }, { format: "svg", width: 720, height: 480, filename });
});

// ---- The chosen model

function fillTable(table, header, rows) {
  const heads = header.map((text, place) => element("th", { className: place ? "number" : "" }, text));
  const body = element("tbody", {}, ...rows.map((cells) => element("tr", {}, ...cells)));
  table.replaceChildren(element("thead", {}, element("tr", {}, ...heads)), body);
}

const numberCell = (text, below) => element("td", { className: "number" }, text, element("small", {}, below));

function showChosen() {
  const model = chosenModel();
  byId("chosen").hidden = !model;
  if (!model) return;
  byId("chosen-name").textContent = modelTitle(model);
  const trials = model.trials.length > 1 ? ` Trials: ${model.trials.join(", ")}.` : "";
  const settings = `Settings: ${model.settings.join(", ") || "the method's defaults"}.${trials}`;
  byId("chosen-settings").textContent = model.method.is_constant ? "" : settings;
  const rows = metricsOnShow().map((metric) => [
    element("td", {}, metric.full_title, element("div", { className: "note" }, metric.meaning)),
    numberCell(numberText(figureOf(model, metric)), limitsText(model, metric)),
  ]);
  fillTable(byId("chosen-figures"), ["Metric", view.split === "val" ? "Validation" : "Test"], rows);
  showGroups(model);
}

function groupRow({ attribute, group, cells }) {
  const lost = cells.some((cell) => cell?.worse);
  const name = element("td", { className: lost ? "worse" : "" }, `${attribute}: ${group}`);
  const figures = cells.map((cell) => {
    const made = numberCell(cell ? [cell.worse, cell.value].filter(Boolean).join(": ") : "–", cell?.change ?? "");
    made.classList.toggle("worse", Boolean(cell?.worse));
    return made;
  });
  return [name, ...figures];
}

function groupsNote(model, table) {
  if (model.method.is_constant) return "The constant predictor gives every group the same score.";
  if (!model.groups.test) return "This trial is off the front. To see its groups, make the report again with --full.";
  if (!table) return "Switch to the test rows to see them.";
  if (!table.rows.length) return "No group has enough rows.";
  const comparison = model.reference
    ? `Below each figure is its change from ${model.reference}, with a 95% interval. A change that is worse beyond ` +
      "noise, taken alone, is marked, and so is a large loss that too few seeds leave open."
    : "This is the model that the others are compared with.";
  const dash = table.rows.some((row) => row.cells.includes(null)) ? " A dash means too few rows." : "";
  return `On the ${SPLIT_NAMES[view.split]} rows. ${comparison}${dash}`;
}

function showGroups(model) {
  const table = model.groups[view.split];
  byId("groups-note").textContent = groupsNote(model, table);
  if (table?.rows.length) fillTable(byId("chosen-groups"), ["Group", ...table.columns], table.rows.map(groupRow));
  else byId("chosen-groups").replaceChildren();
}

/** Where the run is now: it is found from where the page is, so the two can move together. */
function runFolder(model) {
  if (location.protocol !== "file:") return model.run;
  const address = new URL(`${model.run.split("/").map(encodeURIComponent).join("/")}/`, location.href);
  return decodeURIComponent(address.pathname).replace(/^\/(?=[A-Za-z]:)|\/$/g, "");
}

const forShell = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);

/** `pick` replaces no other model, so each command names a folder of its own. */
function showCommand(bound) {
  const model = chosenModel() ?? currentDataset().models[0];
  byId("export").hidden = bound ? !bound.choice : !model.pick;
  if (byId("export").hidden) return;
  const run = runFolder(model);
  const options = bound ? [`--where ${forShell(bound.where)}`, ...currentBounds().options] : model.pick;
  const names = [run.split("/").at(-1), ...(bound ? [bound.choice.trial, bound.where] : [model.trials[0]])];
  const folder = names.map((name) => name.replace(/[^\p{L}\p{N}.-]+/gu, "_")).filter((name) => /[^.]/.test(name));
  const words = ["python -m platform.pick", forShell(run), ...options, `--out models/${folder.join("-")}`];
  byId("command").replaceChildren(...words.flatMap((word) => [" ", element("span", {}, word)]).slice(1));
  byId("copy").textContent = "Copy";
  const what = currentDataset().folds > 1 ? "the first fold's model" : "the model";
  byId("command-note").textContent =
    `This exports ${what}. A point is a mean over seeds, so the model's own figures can differ. If you have only the page, put the run's folder in.`;
}

byId("copy").addEventListener("click", async () => {
  getSelection().selectAllChildren(byId("command"));
  try {
    await navigator.clipboard.writeText(byId("command").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Press Ctrl-C to copy";
  }
});

// ---- The page

let openedForPrint = [];

addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const section of openedForPrint) section.open = true;
  printing = true;
  drawPlot();
});

addEventListener("afterprint", () => {
  for (const section of openedForPrint) section.open = false;
  printing = false;
  drawPlot();
});

addEventListener("resize", drawPlot);
addEventListener("hashchange", remember);

controls.elements.dataset.append(...datasets.map(({ name }) => new Option(name, name)));
await update(history.state ?? {});
listenToPlot();
