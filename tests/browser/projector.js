// What a test reads off the screen: the text that is too faint, and the sidebar's controls.
(() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

  // The colour that results from painting these layers, bottom first. Each is a CSS colour and an opacity.
  function painted(layers) {
    for (const [colour, opacity] of [["white", 1], ...layers]) {
      Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity });
      canvas.fillRect(0, 0, 1, 1);
    }
    return canvas.getImageData(0, 0, 1, 1).data;
  }

  // Relative luminance and the contrast ratio are those of WCAG 2.
  function luminance(rgb) {
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...rgb].map((value) => linear(value / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  // A slider's value belongs to its handle, but floats above it. What must be scrolled to lies on all its ancestors.
  function isBehind(layer, element) {
    const { top, height } = element.getBoundingClientRect();
    return layer.getBoundingClientRect().top <= top + height / 2;
  }

  function contrast(element) {
    const backgrounds = [];
    let opacity = 1;
    for (let layer = element; layer; layer = layer.parentElement) {
      if (isBehind(layer, element)) backgrounds.unshift([getComputedStyle(layer).backgroundColor, 1]);
      opacity *= getComputedStyle(layer).opacity;
    }
    const style = getComputedStyle(element);
    const ink = element instanceof SVGElement ? style.fill : style.color;
    const pair = [painted(backgrounds), painted([...backgrounds, [ink, opacity]])].map(luminance);
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  }

  // WCAG exempts disabled controls and icons. A heatmap's numbers are on its cells, which are a picture.
  const EXEMPT = ':disabled, [data-testid="stIconMaterial"], .heatmap-label, .katex-mathml';

  window.textFainterThan = (ratio) => {
    const faint = new Set();
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const text = texts.currentNode.textContent.trim();
      const element = texts.currentNode.parentElement;
      const isShown = element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
      if (text && isShown && element.getBoundingClientRect().height > 1 && !element.closest(EXEMPT)) {
        if (contrast(element) < ratio) faint.add(`${text.slice(0, 40)}: ${contrast(element).toFixed(2)}`);
      }
    }
    return [...faint];
  };

  // A control without a label of its own, such as a list of values, is part of the one above it.
  window.sidebarControls = () =>
    [...document.querySelectorAll('[data-testid="stSidebar"] [data-testid="stWidgetLabel"]')]
      .filter((label) => label.checkVisibility())
      .map((label) => label.innerText.trim());
})();
