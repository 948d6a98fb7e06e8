// Ends every animation at once. Without a GPU, one pulsing placeholder takes a third of a core for as long as it shows.
(() => {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`*, ::before, ::after {
    animation-duration: 0s !important;
    animation-iteration-count: 1 !important;
    transition-duration: 0s !important;
  }`);
  document.adoptedStyleSheets.push(sheet);
})();
