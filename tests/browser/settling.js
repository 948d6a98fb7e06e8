// Tells the tests when a page has finished answering. It is loaded before the page's own scripts.
(() => {
  const STILL_MS = 400; // long enough for a click to be sent, and for one run of the script to start another
  const REPLY_MS = 10_000; // a limit, since Streamlit does not reply to a fragment that has just been removed

  // The page says "not running" until the server replies, however long that takes. So the socket is watched too.
  let replyDueBy = 0;
  const noteReply = () => (replyDueBy = 0);
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    replyDueBy = performance.now() + REPLY_MS;
    this.addEventListener("message", noteReply);
    send.call(this, message);
  };

  const awaitsReply = () => performance.now() < replyDueBy;
  const scriptHasRun = () => document.querySelector('[data-test-script-state="notRunning"] h1');

  // Plotly draws a chart some time after the script has made its box.
  const emptyCharts = () => [...document.querySelectorAll(".stPlotlyChart:not(:has(.main-svg)), [data-blank]")];
  const isInView = (chart) => chart.checkVisibility() && chart.getBoundingClientRect().top <= window.innerHeight;
  const chartsAreDrawn = () => !emptyCharts().some(isInView);

  let stillSince = null;
  window.hasSettled = () => {
    if (stillSince === null || awaitsReply() || !scriptHasRun()) stillSince = performance.now();
    const settled = performance.now() - stillSince > STILL_MS && chartsAreDrawn();
    if (settled) stillSince = null; // the next wait starts afresh
    return settled;
  };
})();
