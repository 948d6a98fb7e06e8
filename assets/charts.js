// A chart's SVG button presses Plotly's own camera, since only the browser has the drawing. The server is not asked.
window.saveChartAsSvg ??= (event) => {
  const button = event.target.closest?.('[class*="st-key-svg_"] button');
  if (!button) return;
  event.stopPropagation();
  button.closest('[class*="st-key-frame_"]').querySelector('.modebar-btn[data-title^="Download"]')?.click();
};
document.addEventListener("click", window.saveChartAsSvg, true);
