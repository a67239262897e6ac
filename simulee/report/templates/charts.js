// Series differ in dash, marker and label as well as in colour.
const { charts, groups } = JSON.parse(document.getElementById("data").textContent);
const [INK, ACCENT, GREY] = ["#1b1f24", "#17549a", "#aab1ba"];
const COLOURS = ["#b35900", "#2e7d4f", "#8a4f9e", "#545c66", "#a3231a"];
const DASHES = ["dash", "dot", "dashdot", "longdash", "longdashdot"];
const MARKERS = ["square", "diamond", "triangle-up", "x", "triangle-down", "star"];

// Plotly reads a little HTML in its labels.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const axis = (text, more) => ({ title: { text }, automargin: true, fixedrange: true, zeroline: false, ...more });
const counts = (values) => (Math.max(...values) < 8 ? { dtick: 1 } : {});

function draw(element, traces, layout) {
  const font = { family: "system-ui, sans-serif", size: 12, color: INK };
  const clear = { paper_bgcolor: "transparent", plot_bgcolor: "transparent" };
  const margin = { t: 10, r: 10, b: 40, l: 50 };
  Plotly.newPlot(element, traces, { font, margin, showlegend: false, bargap: 0.1, ...clear, ...layout },
    { displayModeBar: false, responsive: true });
}

function curves(item) {
  const element = item.querySelector(".curves");
  if (element.childElementCount) return;
  const traces = [...item.querySelectorAll("[data-curve]")].map((row, n, all) => {
    const key = row.classList.contains("key") || all.length === 1;
    return {
      y: JSON.parse(row.dataset.curve),
      name: asText(row.querySelector("b").textContent),
      mode: "lines+markers",
      line: key ? { color: ACCENT, width: 3.5 } : { color: COLOURS[n % 5], width: 1.5, dash: DASHES[n % 5] },
      marker: { symbol: key ? "circle" : MARKERS[n % 6], size: 8 },
      cliponaxis: false,
      hovertemplate: "%{y:.0%}",
    };
  });
  const ticks = { tickvals: groups.map((_, n) => n), ticktext: groups.map((name) => name.replace("Ratio ", "")) };
  draw(element, traces, {
    showlegend: true,
    xaxis: axis(groups[0].startsWith("Ratio") ? "Ability (ratio)" : "Ability", { ...ticks, showgrid: false }),
    yaxis: axis("Share of students", { range: [0, 1.02], tickformat: ".0%" }),
  });
}

const drawers = {
  scores: (element, { x, y }) =>
    draw(element, [{ type: "bar", x, y, marker: { color: ACCENT }, hovertemplate: "%{y}<extra></extra>" }], {
      xaxis: axis("Share correct", { tickformat: ".0%" }),
      yaxis: axis("Students", counts(y)),
    }),
  information: (element, { x, y }) =>
    draw(element, [{ x, y, mode: "lines", line: { color: ACCENT }, hovertemplate: "%{y:.1f}<extra></extra>" }], {
      xaxis: axis("Ability"),
      yaxis: axis("Information", { rangemode: "tozero" }),
    }),
  wright: (element, { y, students, items, names, named }) => {
    const bars = { type: "bar", orientation: "h", y };
    const text = names.map(asText);
    const labels = named ? { text, textposition: "outside", constraintext: "none" } : {};
    draw(element, [
      { ...bars, x: students, marker: { color: ACCENT }, hovertemplate: "%{x} students<extra></extra>" },
      { ...bars, x: items, xaxis: "x2", marker: { color: GREY }, hovertext: text, hoverinfo: "text", ...labels },
    ], {
      xaxis: axis("Students", { domain: [0, 0.3], autorange: "reversed", ...counts(students) }),
      xaxis2: axis("Items", { domain: [0.32, 1], ...(named ? { range: [0, 5 * Math.max(...items)], showticklabels: false, showgrid: false } : {}) }),
      yaxis: axis("Logits: abler students and harder items are higher"),
    });
  },
};

for (const element of document.querySelectorAll("[data-chart]")) {
  drawers[element.dataset.chart](element, charts[element.dataset.chart]);
}
document.addEventListener("itemshown", ({ target }) => curves(target));
for (const item of document.querySelectorAll(".detail")) curves(item); // opened while this loaded
