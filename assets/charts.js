// Makes a changed chart appear sooner. Streamlit may load this more than once, so it takes effect once.
//
// Streamlit draws each new figure twice: hidden, before it knows the width, and then again. It also draws all of a
// page's charts before it shows any. Here the hidden drawing is left blank, and a chart out of view waits until it is
// scrolled to, or until a moment has passed. So one that is soon replaced is never drawn.
window.idatlabCharts ??= (() => {
  const OUT_OF_VIEW_MS = 2000;
  const noAxis = { visible: false };

  async function scrolledToOrLater(chart) {
    let observer;
    await new Promise((go) => {
      setTimeout(go, OUT_OF_VIEW_MS);
      observer = new IntersectionObserver((changes) => changes.some((change) => change.isIntersecting) && go());
      observer.observe(chart);
    });
    observer.disconnect();
  }

  function quickened(react) {
    async function drawBlank(chart, { data, layout, config }) {
      chart.dataset.blank = "";
      await react(chart, { data: [], layout: { height: layout.height, xaxis: noAxis, yaxis: noAxis }, config });
      // Streamlit reads the figure back from these two, and must find the real one.
      return Object.assign(chart, { data, layout });
    }

    async function draw(chart, figure) {
      const isOutOfView = chart.getBoundingClientRect().top > window.innerHeight;
      if (isOutOfView && "blank" in chart.dataset) await scrolledToOrLater(chart);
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
