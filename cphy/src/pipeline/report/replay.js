const CLASS_COLOURS = ["#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#999933", "#882255"];
const LEVELS = ["clear", "caution", "warning", "violation"];
const MAP = { width: 800, height: 600 };
const CHART = { width: 470, height: 70, left: 40 };
const slider = byId("time");

const range = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);
const samples = (track) => track.segments.flat();
const stepAt = (track, now) => track.steps.findLast(({ time }) => time <= now && time > now - (2 * track.stride - 1));
const severity = (step) => Math.max(0, ...(step?.zones ?? []).map((zone) => LEVELS.indexOf(zone.level)));
const classColour = (track, label) => CLASS_COLOURS[track.classes.indexOf(label) % CLASS_COLOURS.length] ?? "#555";
const worst = (track) => track.steps.reduce((most, step) => Math.max(most, severity(step)), 0);

// From here on, each track's times are on the clock of its scene.
const tracks = data.maps.flatMap((map) => map.tracks.map((track) => Object.assign(track, { map })));
for (const track of tracks) {
  for (const sample of samples(track)) sample[0] += track.start_s;
  for (const step of track.steps) Object.assign(step, { time: step.time + track.start_s, label: step.label ?? "not judged yet" });
}

// The page opens where there is most to see: at the first warning, or else mid-flight.
const opening = tracks.reduce((best, track) => (worst(track) > worst(best) ? track : best), tracks[0]);
let selected = null;
// The tracks that flew with the selected one, the ends of their clock, and the view of their map.
let scene, start, end, wholeView;
let charts = [];
let timer = null;

/** Maps metres to the map's pixels so that `points` fit, and gives the pixels a metre. */
function viewOf(points) {
  const [[west, east], [south, north]] = [0, 1].map((axis) => range(points.map((point) => point[axis])));
  const scale = 0.86 * Math.min(MAP.width / Math.max(east - west, 40), MAP.height / Math.max(north - south, 40));
  const place = ([x, y]) => [MAP.width / 2 + (x - (west + east) / 2) * scale, MAP.height / 2 - (y - (south + north) / 2) * scale];
  return { place, scale };
}

function drawMap(now, step) {
  const map = byId("map");
  const { place, scale } = byId("follow").checked && step ? viewOf([step.position, ...step.boxes.flatMap((box) => box.bound)]) : wholeView;
  const stroke = (points, attributes) => add(map, "path", { d: line(points.map(place)), fill: "none", ...attributes });
  const drawBox = ([[x0, y0], [x1, y1]], attributes) => stroke([[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]], attributes);
  const drawPath = (track, from, to, attributes) => {
    for (const segment of track.segments) stroke(segment.filter(([time]) => time >= from && time <= to).map(([, at]) => at), attributes);
  };
  map.replaceChildren();

  const entries = scene.flatMap((track) => stepAt(track, now)?.zones ?? []);
  for (const zone of selected.map.zones) {
    const colour = `var(--${LEVELS[severity({ zones: entries.filter(({ id }) => id === zone.id) })]})`;
    const d = zone.rings.map((ring) => `${line(ring.map(place))}Z`).join("");
    add(add(map, "path", { d, fill: colour, "fill-opacity": 0.16, "fill-rule": "evenodd", stroke: colour }), "title", {}, zone.id);
    const [[west, east], [south, north]] = [0, 1].map((axis) => range(zone.rings[0].map((point) => point[axis])));
    const [x, y] = place([(west + east) / 2, (south + north) / 2]);
    add(map, "text", { x, y, "text-anchor": "middle" }, zone.id);
  }
  for (const track of selected.map.tracks) drawPath(track, -Infinity, Infinity, { stroke: "var(--line)" });
  const spans = spansOf(selected);
  for (const { from, to, effect } of spans) {
    drawPath(selected, from, to, { stroke: sideColour(effect), "stroke-width": 11, "stroke-opacity": (0.6 * Math.abs(effect)) / strongest(spans) });
  }
  for (const track of scene) {
    const own = stepAt(track, now);
    const colour = classColour(track, own?.label);
    drawPath(track, -Infinity, now, { stroke: colour, "stroke-width": track === selected ? 2 : 1.2 });
    if (!own) continue;
    for (const box of own.boxes) drawBox(box.best, { stroke: "var(--predicted)", "stroke-width": track === selected ? 1.6 : 0.6 });
    for (const [cx, cy] of own.forecast.map(place)) add(map, "circle", { cx, cy, r: 2.5, fill: "#8e44ad" });
    const [cx, cy] = place(own.position);
    const ring = severity(own) ? `var(--${LEVELS[severity(own)]})` : "#fff";
    add(map, "circle", { cx, cy, r: 6, fill: colour, stroke: ring, "stroke-width": 2.5 });
    add(map, "text", { x: cx + 10, y: cy - 9, style: "fill: var(--ink); paint-order: stroke; stroke: #fff; stroke-width: 3" }, `${track.name}: ${own.label}`);
  }
  const farthest = step?.boxes.at(-1);
  if (farthest) {
    drawBox(farthest.bound, { stroke: "var(--predicted)", "stroke-dasharray": "5 4" });
    if (farthest.truth) drawBox(farthest.truth, { stroke: "var(--truth)", fill: "var(--truth)", "fill-opacity": 0.1 });
    drawPath(selected, now, now + farthest.horizon, { stroke: "var(--truth)", "stroke-width": 2 });
  }
  const metres = 10 ** Math.floor(Math.log10(220 / scale));
  add(map, "path", { d: `M12 ${MAP.height - 14}v5h${metres * scale}v-5`, fill: "none", stroke: "var(--faint)" });
  add(map, "text", { x: 16, y: MAP.height - 16 }, `${metres} m, north up`);
}

/** Empties a chart over time, and gives its scales and a way to draw lines in it. */
function chart(id, [low, high], ticks = [low, high]) {
  const svg = byId(id);
  svg.replaceChildren();
  svg.setAttribute("viewBox", `${-CHART.left} -6 ${CHART.width + CHART.left + 4} ${CHART.height + 12}`);
  const x = (time) => (CHART.width * (time - start)) / Math.max(end - start, 1);
  const y = (value) => CHART.height * (1 - (value - low) / (high - low));
  for (const tick of ticks) {
    add(svg, "path", { d: `M0 ${y(tick)}H${CHART.width}`, stroke: "var(--line)" });
    add(svg, "text", { x: -5, y: y(tick) + 4, "text-anchor": "end" }, Math.round(tick));
  }
  const content = add(svg, "g");
  const trace = (points, attributes) => add(content, "path", { d: line(points.map(([time, value]) => [x(time), y(value)])), fill: "none", ...attributes });
  const moving = add(svg, "g");
  charts.push({ id, moving, x, y });
  return { trace, content, x, y };
}

function drawCharts() {
  charts = [];
  const { steps, classes, segments, stride } = selected;
  const runsOf = (shown) => shown.reduce((runs, step, index) => {
    if (!index || step.time - shown[index - 1].time >= 2 * stride) runs.push([]);
    runs.at(-1).push(step);
    return runs;
  }, []);

  byId("why-panel").hidden = byId("why-key").hidden = !selected.explanation;
  if (selected.explanation) drawWhy(selected, chart("why", [0, CHANNELS.length], []));
  const intent = chart("intent", [0, 1]).trace;
  const below = (step, count) => [step.time, step.probabilities.slice(0, count).reduce((sum, share) => sum + share, 0)];
  const highest = Math.ceil(Math.max(2, range(steps.map((step) => step.novelty ?? 0))[1]));
  const novelty = chart("novelty", [0, highest], highest > 5 ? [1, highest] : [0, 1, highest]).trace;
  const entry = chart("entry", [0, 1]).trace;
  for (const run of runsOf(steps.filter((step) => step.probabilities))) {
    classes.forEach((name, index) => {
      const outline = [...run.map((step) => below(step, index + 1)), ...run.map((step) => below(step, index)).reverse()];
      intent(outline, { fill: classColour(selected, name) });
    });
    novelty(run.map((step) => [step.time, step.novelty]), { stroke: "#8e44ad" });
  }
  for (const run of runsOf(steps)) {
    entry(run.map((step) => [step.time, Math.max(0, ...step.zones.map((zone) => zone.probability))]), { stroke: "var(--warning)" });
  }
  const [low, high] = range(samples(selected).map(([, position]) => position[2]));
  const height = chart("height", [Math.floor(low - 5), Math.ceil(high + 5)]).trace;
  for (const segment of segments) height(segment.map(([time, position]) => [time, position[2]]), { stroke: "var(--ink)" });
}

function describe(step) {
  const idle = selected.steps.length ? "not judged at this second" : selected.verdict ?? "too short to judge";
  byId("label").textContent = `${selected.name}: ${step?.label ?? idle}`;
  byId("classes").replaceChildren();
  selected.classes.forEach((name, index) => {
    const text = step?.probabilities ? `${name} ${percent(step.probabilities[index])}` : name;
    add(byId("classes"), "span", { class: "key", style: `--colour: ${classColour(selected, name)}` }, text);
  });
  byId("alerts").replaceChildren();
  for (const { id, level, probability, time, notes } of step?.zones ?? []) {
    const when = time > 0 ? ` in ${Math.round(time)} s` : "";
    add(byId("alerts"), "div", { style: `color: var(--${level})` }, `${level}: ${id}, ${percent(probability)}${when} (${notes.join("; ")})`);
  }
}

function draw() {
  const now = Number(slider.value);
  const step = stepAt(selected, now);
  byId("clock").textContent = `${now} s`;
  drawMap(now, step);
  describe(step);
  for (const { id, moving, x, y } of charts) {
    moving.replaceChildren();
    add(moving, "path", { d: `M${x(now)} -4V${CHART.height + 4}`, stroke: "var(--ink)" });
    for (const { horizon, best: [[, , floor], [, , ceiling]] } of id === "height" ? step?.boxes ?? [] : []) {
      add(moving, "path", { d: `M${x(now)} ${y(floor)}H${x(now + horizon)}V${y(ceiling)}H${x(now)}Z`, fill: "none", stroke: "var(--predicted)" });
    }
  }
}

function select(track) {
  if (!scene?.includes(track)) {
    scene = track.map.tracks.filter((other) => other.scene === track.scene);
    [start, end] = range(scene.flatMap(samples).map(([time]) => time));
    wholeView = viewOf(track.map.tracks.flatMap(samples).map(([, position]) => position));
    const first = track.steps.find((step) => severity(step) >= 2) ?? track.steps[track.steps.length >> 1];
    Object.assign(slider, { min: Math.ceil(start), max: Math.floor(end), value: Math.ceil(first?.time ?? start) });
  }
  selected = track;
  byId("alone").hidden = scene.length === tracks.length;
  byId("entry-panel").hidden = !track.map.zones.length;
  [...byId("tracks").children].forEach((button, index) => button.setAttribute("aria-pressed", tracks[index] === track));
  drawCharts();
  draw();
}

function togglePlay() {
  const advance = () => {
    slider.value = Number(slider.value) < Number(slider.max) ? Number(slider.value) + selected.stride : slider.min;
    draw();
  };
  timer = timer ? clearInterval(timer) : setInterval(advance, 80);
  byId("play").textContent = timer ? "Pause" : "Play";
}

document.title = byId("title").textContent = data.title;
for (const track of tracks) {
  const style = `--colour: ${classColour(track, track.verdict)}`;
  add(byId("tracks"), "button", { class: "key", style }, `${track.name}: ${track.verdict ?? "not judged"}`).onclick = () => select(track);
}
if (opening) {
  slider.oninput = byId("follow").onchange = draw;
  byId("play").onclick = togglePlay;
  select(opening);
}
