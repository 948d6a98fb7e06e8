// What only the browser can do. Streamlit may load this more than once, so the listener is made once.
window.idatlabClicks ??= (() => {
  // On white and in a common font, whatever the theme, so that the file suits a paper or a slide.
  const axis = { gridcolor: "#E3E5E8", zerolinecolor: "#E3E5E8", automargin: true };
  const onPaper = { font: { family: "Arial, sans-serif", size: 13, color: "#222" }, xaxis: axis, yaxis: axis };

  function saveAsSvg(frame) {
    const chart = frame.querySelector(".js-plotly-plot");
    if (!chart?.layout) return;
    const { layout, data } = chart;
    const text = frame.querySelector("strong").innerHTML;
    const title = { text, x: 0.01, y: 1, yref: "container", yanchor: "top", pad: { t: 10, b: 10 }, automargin: true };
    const template = { layout: { ...onPaper, colorway: layout.template?.layout?.colorway } };
    const margin = { ...layout.margin, t: layout.margin.t + 16 };
    const plain = { template, title, margin, font: onPaper.font, paper_bgcolor: "white" };
    // A background that the chart sets for itself marks its empty cells.
    if (layout.plot_bgcolor === layout.paper_bgcolor) plain.plot_bgcolor = "white";
    window.Plotly.downloadImage(
      { data, layout: { ...layout, ...plain } },
      { ...chart._context.toImageButtonOptions, width: chart.offsetWidth, height: chart.offsetHeight + 56 },
    );
  }

  return (event) => {
    const pressed = (key) => event.target.closest?.(`[class*="st-key-${key}_"] button`);
    if (pressed("svg")) {
      event.stopPropagation(); // the server is not asked
      saveAsSvg(pressed("svg").closest('[class*="st-key-frame_"]'));
    } else if (pressed("lesson")) {
      document.querySelector('[data-testid="stMain"]').scrollTo(0, 0); // where the question appears
    }
  };
})();
document.addEventListener("click", window.idatlabClicks, true);
