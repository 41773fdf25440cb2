const { labels, confusion, reliability } = data.overall;
byId("table").textContent = data.table;

const heading = add(byId("confusion"), "tr");
for (const label of ["", ...labels]) add(heading, "th", {}, label);
(confusion ?? []).forEach((counts, truth) => {
  const row = add(byId("confusion"), "tr");
  const total = counts.reduce((sum, count) => sum + count, 0) || 1;
  add(row, "th", {}, labels[truth]);
  for (const count of counts) add(row, "td", { style: `background: rgb(11 99 197 / ${0.55 * count / total})` }, count);
});

const plot = byId("reliability");
add(plot, "path", { d: "M0 0V300H300M0 300L300 0", fill: "none", stroke: "var(--line)" });
for (const share of [0, 0.25, 0.5, 0.75, 1]) {
  add(plot, "text", { x: 300 * share, y: 315, "text-anchor": "middle" }, share);
  add(plot, "text", { x: -5, y: 304 - 300 * share, "text-anchor": "end" }, share);
}
add(plot, "text", { x: 150, y: 333, "text-anchor": "middle" }, "probability of the likeliest class");
add(plot, "text", { transform: "translate(-34 150) rotate(-90)", "text-anchor": "middle" }, "share that were right");
const bins = reliability?.bins ?? [];
const place = (bin) => [300 * bin.probability, 300 - 300 * bin.frequency];
add(plot, "path", { d: line(bins.map(place)), fill: "none", stroke: "var(--predicted)" });
for (const bin of bins) {
  const [cx, cy] = place(bin);
  add(add(plot, "circle", { cx, cy, r: 2 + Math.log10(bin.cases), fill: "var(--predicted)" }), "title", {}, `${bin.cases} steps`);
}
