// Draws every element that has a data-chart attribute. What it holds comes from charts.py.
"use strict";

(() => {
  const css = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
  const figure = (value) => value.toLocaleString("en", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
  const percent = (value) => `${figure(value * 100)}%`;

  function axis(options) {
    const font = `12px ${css("font-family")}`;
    return { stroke: css("--soft"), font, ticks: { show: false }, grid: { stroke: css("--line"), width: 1 }, ...options };
  }

  // Covers the periods from `first` to `last`, at the plot's full height.
  function cover(plot, first, last, fill) {
    const [left, right] = [first - 0.5, last + 0.5].map((x) => plot.valToPos(x, "x", true));
    plot.ctx.save();
    plot.ctx.fillStyle = fill;
    plot.ctx.fillRect(left, plot.bbox.top, right - left, plot.bbox.height);
    plot.ctx.restore();
  }

  function hatching(plot) {
    const size = 7 * Math.ceil(devicePixelRatio);
    const tile = Object.assign(document.createElement("canvas"), { width: size, height: size }).getContext("2d");
    tile.fillStyle = `${css("--card")}77`;
    tile.fillRect(0, 0, size, size);
    tile.strokeStyle = css("--faint");
    tile.stroke(new Path2D(`M0 ${size}L${size} 0`));
    return plot.ctx.createPattern(tile.canvas, "repeat");
  }

  function periodOptions(chart) {
    const last = chart.labels.length - 1;
    const name = (index) => chart.labels[index] + (chart.unfinished && index === last ? " (unfinished)" : "");
    return {
      x: { label: " ", value: (_, index) => (index == null ? "" : name(index)) },
      scale: { time: false, range: [-0.5, last + 0.5] },
      ticks: { space: 95, incrs: [1, 2, 3, 4, 6, 7, 12, 14, 24, 48, 96], values: (_, at) => at.map((index) => chart.labels[index] ?? "") },
      hooks: {
        drawAxes: [(plot) => chart.bursts.forEach(([first, end]) => cover(plot, first, end, `${css("--warm")}1f`))],
        draw: [(plot) => chart.unfinished && cover(plot, last, last, hatching(plot))],
      },
    };
  }

  function timeOptions(chart) {
    const formatter = (parts) => (time) => new Date(time * 1000).toLocaleString("en-GB", { timeZone: chart.zone, ...parts });
    const full = formatter({ dateStyle: "medium", timeStyle: "medium" });
    const tick = (step) => formatter(step < 60 ? { timeStyle: "medium" } : { day: "numeric", month: "short", ...(step < 86400 && { hour: "2-digit", minute: "2-digit" }) });
    return {
      x: { label: " ", value: (_, time) => (time == null ? "" : full(time)) },
      scale: {},
      ticks: { space: 105, values: (_plot, at, _axis, _space, step) => at.map(tick(step)) },
      hooks: {},
    };
  }

  // Bars are stacked by drawing running totals, the tallest first.
  function stacked(series) {
    return series.map((own, n) => ({
      ...own,
      drawn: own.values.map((_, index) => series.slice(n).reduce((sum, each) => sum + each.values[index], 0)),
    }));
  }

  function seriesOptions(own, kind) {
    const colour = css(own.colour);
    const format = kind === "shares" ? percent : figure;
    const value = (_plot, _value, _series, index) => (own.values[index] == null ? "" : format(own.values[index]));
    const bars = { fill: colour, width: 0, paths: uPlot.paths.bars({ size: [0.78, 56] }), points: { show: false } };
    const line = { width: 2, spanGaps: kind === "metric" || kind === "scores", points: { size: 5, fill: colour } };
    return { label: own.label, stroke: colour, value, ...(kind === "counts" ? bars : line) };
  }

  function draw(element) {
    const chart = JSON.parse(element.dataset.chart);
    const series = chart.kind === "counts" ? stacked(chart.series) : chart.series;
    const across = chart.times ? timeOptions(chart) : periodOptions(chart);
    const format = chart.kind === "shares" ? percent : figure;
    const size = () => ({ width: element.clientWidth, height: element.closest(".volume") ? 150 : 200 });
    const options = {
      ...size(),
      padding: [10, 24, 0, 0],
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), chart.zone ?? "UTC"),
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      legend: { markers: { width: 0, fill: (_, n) => (n ? css(series[n - 1].colour) : null) } },
      scales: { x: across.scale, y: { range: (_, low, high) => (chart.kind === "scores" ? [low - 0.15, high + 0.15] : [Math.min(0, low), high > 0 ? high * 1.08 : 1]) } },
      axes: [
        axis({ size: 28, grid: { show: false }, ...across.ticks }),
        axis({ size: 52, values: (_, at) => at.map((value) => (chart.kind === "counts" && value % 1 ? "" : format(value))) }),
      ],
      series: [across.x, ...series.map((own) => seriesOptions(own, chart.kind))],
      hooks: across.hooks,
    };
    const places = chart.times ?? chart.labels.map((_, index) => index);
    const plot = new uPlot(options, [places, ...series.map((own) => own.drawn ?? own.values)], element);
    new ResizeObserver(() => plot.setSize(size())).observe(element);
    // Hiding one source of a stack would misstate the others.
    if (chart.kind === "counts") element.querySelector(".u-legend").style.pointerEvents = "none";
    if (chart.links?.[0]) {
      element.classList.add("linked");
      plot.over.addEventListener("click", () => plot.cursor.idx != null && location.assign(chart.links[plot.cursor.idx]));
    }
  }

  document.querySelectorAll("[data-chart]").forEach(draw);
})();
