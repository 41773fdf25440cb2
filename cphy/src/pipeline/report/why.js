const CHANNELS = ["speed", "turn", "climb"];
// Colours are scaled to the largest effect, but not below this, so that nothing looks like much.
const LEAST_FULL_EFFECT = 0.05;

const signed = (value, digits) => `${value.toFixed(digits) < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;
const sideColour = (value) => (value < 0 ? "var(--against)" : "var(--for)");
const strongest = (effects) => Math.max(LEAST_FULL_EFFECT, ...effects.map(({ effect }) => Math.abs(effect)));

/** Each span of a track's explanation on its scene's clock, with the sum of its channels. */
function spansOf({ explanation, start_s }) {
  const spans = new Map();
  for (const motion of explanation?.motions ?? []) {
    const span = spans.get(motion.start_s) ?? { from: start_s + motion.start_s, to: start_s + motion.end_s, effect: 0 };
    spans.set(motion.start_s, { ...span, effect: span.effect + motion.effect });
  }
  return [...spans.values()];
}

/** Fills the panel of a track's explanation. `frame` is its empty chart over time. */
function drawWhy({ explanation, start_s }, { content, x, y }) {
  const { label, support, plain_support, motions, channels, cues } = explanation;
  byId("why-title").textContent =
    `Why ${label}: ${percent(support)}, and ${percent(plain_support)} if flown straight, level and steadily`;
  const full = strongest(motions);
  CHANNELS.forEach((channel, row) => {
    const top = CHANNELS.length - row;
    add(content, "text", { x: -5, y: y(top - 0.5) + 4, "text-anchor": "end" }, channel);
    for (const motion of motions.filter((motion) => motion.channel === channel)) {
      const [left, right] = [motion.start_s, motion.end_s].map((time) => x(start_s + time));
      const cell = add(content, "rect", {
        x: left, y: y(top), width: right - left, height: y(0) - y(1) - 1,
        fill: sideColour(motion.effect), "fill-opacity": Math.max(0.04, Math.abs(motion.effect) / full),
      });
      const when = `${Math.round(start_s + motion.start_s)} to ${Math.round(start_s + motion.end_s)} s`;
      add(cell, "title", {}, `${channel}, ${when}: ${signed(100 * motion.effect, 1)} points`);
    }
  });
  byId("why-channels").textContent =
    `points in all: ${CHANNELS.map((channel) => `${channel} ${signed(100 * channels[channel], 0)}`).join(", ")}`;

  const shown = cues.toSorted((a, b) => Math.abs(b.log_odds) - Math.abs(a.log_odds)).slice(0, 6);
  const table = byId("cues");
  table.replaceChildren();
  byId("cues-title").hidden = !shown.length;
  for (const { cue, log_odds } of shown) {
    const width = (100 * Math.abs(log_odds)) / Math.max(1, Math.abs(shown[0].log_odds));
    add(table, "span", {}, cue.replaceAll("_", " "));
    add(table, "span", {}, signed(log_odds, 1));
    add(table, "span", { style: `width: ${width}%; background: ${sideColour(log_odds)}` });
  }
}

