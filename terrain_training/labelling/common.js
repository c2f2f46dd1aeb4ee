// What the labelling page and the map's page share. Names reach a page only as text, never as markup.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
/** The first of the items that measure least, if there are any. */
const least = (items, measure) => items.reduce((best, item) => (measure(item) < measure(best) ? item : best), items[0]);

/** Children that are false or empty are left out, here and in `fill`. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const tableRow = (cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));

/** Only the list may scroll to its selection, or a narrow page would jump at every click. */
function fill(id, children) {
  const [list, { scrollTop: top }] = [byId(id), byId(id)];
  list.replaceChildren(...children.filter(Boolean));
  const item = list.querySelector(".selected");
  list.scrollTop = item ? clamp(top, item.offsetTop + item.offsetHeight - list.clientHeight, item.offsetTop) : top;
}

/** Of a cleared canvas that is as sharp as the screen, with its size in CSS pixels. */
function penOf(canvas, settings) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { width, height }, settings);
}

// A viewport is the ground that a canvas shows: `x` and `y` are at its middle, and `scale` is pixels to the metre.

/** The closest one that shows all these points. `margin` is in pixels. */
function viewportAround(canvas, points, margin = 0, mostScale = Infinity) {
  const extent = (axis) => [Math.min, Math.max].map((pick) => pick(...points.map((point) => point[axis])));
  const [[left, right], [bottom, top]] = [0, 1].map(extent);
  const [width, height] = [canvas.clientWidth - 2 * margin, canvas.clientHeight - 2 * margin];
  const scale = Math.min(width / (right - left), height / (top - bottom), mostScale);
  return { x: (left + right) / 2, y: (bottom + top) / 2, scale };
}

function toPixels(canvas, { x, y, scale }, point) {
  return [canvas.clientWidth / 2 + (point[0] - x) * scale, canvas.clientHeight / 2 - (point[1] - y) * scale];
}
