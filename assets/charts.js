// Makes a changed chart appear sooner. Streamlit may load this more than once, so it takes effect once.
//
// Streamlit draws each new figure twice: hidden, before it knows the width, and then again. It also draws all of a
// page's charts before it shows any. Here the hidden drawing is left blank, and charts out of view wait their turn.
window.idatlabCharts ??= (() => {
  const OUT_OF_VIEW_MS = 100;
  const noAxis = { visible: false };

  function quickened(react) {
    async function drawBlank(chart, { data, layout, config }) {
      chart.dataset.blank = "";
      await react(chart, { data: [], layout: { height: layout.height, xaxis: noAxis, yaxis: noAxis }, config });
      // Streamlit reads the figure back from these two, and must find the real one.
      return Object.assign(chart, { data, layout });
    }

    async function draw(chart, figure) {
      const isOutOfView = chart.getBoundingClientRect().top > window.innerHeight;
      if (isOutOfView && "blank" in chart.dataset) await new Promise((go) => setTimeout(go, OUT_OF_VIEW_MS));
      if (chart.isConnected) await react(chart, figure);
      delete chart.dataset.blank;
      return chart;
    }

    return (chart, figure, ...others) => {
      if (!figure?.layout) return react(chart, figure, ...others); // Plotly's own calls give the parts one by one
      return figure.layout.width === undefined ? drawBlank(chart, figure) : draw(chart, figure);
    };
  }

  // Plotly arrives with the first chart, which may be before this script or after it.
  let plotly;
  const adopt = (library) => (plotly = Object.assign(library, { react: quickened(library.react) }));
  if (window.Plotly) adopt(window.Plotly);
  Object.defineProperty(window, "Plotly", { get: () => plotly, set: adopt });
  return true;
})();
