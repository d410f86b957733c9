// Draws a Plotly figure in place. st.plotly_chart remounts on new data, which loses the zoom.
function loadPlotly(source) {
  window.riskswarmPlotly ??= new Promise((loaded, failed) => {
    const script = Object.assign(document.createElement("script"), { src: source, onload: loaded });
    script.onerror = () => { window.riskswarmPlotly = undefined; failed(); };
    document.head.append(script);
  });
  return window.riskswarmPlotly;
}

// Each chart takes a few frames. Drawn one at a time, from the top, they never hold up the page.
const waiting = (window.riskswarmWaiting ??= new Map());

function drawInTurn(chart, draw) {
  if (!waiting.size) afterPaint(drawNext);
  waiting.set(chart, draw);
}

function afterPaint(work) {
  requestAnimationFrame(() => setTimeout(work));
}

function drawNext() {
  const [[chart, draw]] = waiting;
  waiting.delete(chart);
  if (waiting.size) afterPaint(drawNext);
  if (chart.isConnected) draw();
}

function mount(parent) {
  const chart = parent.appendChild(document.createElement("div"));
  chart.className = "riskswarm-chart";
  chart.setAttribute("role", "img");
  const watcher = new ResizeObserver(() => {
    if (!chart.isConnected) {
      watcher.disconnect();
      window.Plotly?.purge(chart);
    } else if (chart.data && chart.offsetWidth && chart.offsetWidth !== chart.drawnWidth) {
      chart.drawnWidth = chart.offsetWidth;
      Plotly.Plots.resize(chart);
    }
  });
  watcher.observe(chart);
  return chart;
}

// Plotly is slow to load and to draw for the first time, so get that over with while the user reads.
async function rehearse(source) {
  await loadPlotly(source);
  const unseen = document.createElement("div");
  await Plotly.newPlot(unseen, [{ y: [0, 1] }, { type: "bar", y: [0, 1] }]);
  Plotly.purge(unseen);
}

export default function ({ parentElement, data, setTriggerValue }) {
  if (!data.figure) {
    window.riskswarmRehearsal ??= setTimeout(rehearse, 500, data.library);
    return;
  }
  const chart = parentElement.querySelector(".riskswarm-chart") ?? mount(parentElement);
  chart.style.height = `${data.height}px`;
  chart.setAttribute("aria-label", data.alt);
  const style = getComputedStyle(chart);
  const [ink, paper] = ["text", "background"].map((part) => style.getPropertyValue(`--st-${part}-color`));
  const wanted = ink + data.height + data.figure;
  if (chart.wanted === wanted) return;
  chart.wanted = wanted;
  const draw = async () => {
    const { data: traces, layout } = JSON.parse(data.figure);
    Object.assign(layout, {
      height: data.height,
      uirevision: layout.uirevision ?? "kept",
      font: { ...layout.font, color: ink, family: style.fontFamily },
      modebar: { bgcolor: paper, color: "#8a97a1", activecolor: ink },
    });
    chart.drawnWidth = chart.offsetWidth;
    await Plotly.react(chart, traces, layout, {
      showSendToCloud: false,
      displaylogo: false,
      modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
      toImageButtonOptions: { scale: 3 },
    });
    chart.removeAllListeners("plotly_click");
    if (data.clickable) {
      chart.on("plotly_click", ({ points: [{ curveNumber, pointNumber, x, y, customdata }] }) =>
        setTriggerValue("clicked", { trace: curveNumber, index: pointNumber, x, y, customdata }));
    }
  };
  loadPlotly(data.library).then(() => drawInTurn(chart, draw));
}
