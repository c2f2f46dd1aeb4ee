// The three canvases, and what the mouse does in them: the whole recording, a part of it in detail, and the path.
// Signals are drawn window by window rather than along time, so that a gap in the recording takes no room.

const [overview, timeline, pathCanvas] = ["overview", "timeline", "path"].map(byId);
const [INK, BLUE, CURSOR, UNNAMED, IN_GROUP] = ["#1c2430", "#1558c0", "#00b3a4", "#e9ecf1", "#b9d2fb"];
const [OPENING_SECONDS, FEWEST_WINDOWS, GRIP_PIXELS, PATH_MARGIN, MOST_PATH_SCALE] = [240, 20, 5, 14, 100];
const TEXT = { font: "12px system-ui, sans-serif", textBaseline: "middle" };
const AXIS_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];

/** The windows at the timeline's left and right edges. Any such pair is a `range`. */
const view = { recording: null, first: 0, last: 1 };

const windowCount = (recording) => recording.times.length - 1;

/** The window's number, with the fraction of it that has passed. */
function windowAt({ times }, time) {
  let [low, high] = [0, times.length - 2];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    [low, high] = times[middle] <= time ? [middle, high] : [low, middle - 1];
  }
  return low + (time - times[low]) / (times[low + 1] - times[low] || 1);
}

function timeAt({ times }, position) {
  const whole = clamp(Math.floor(position), 0, times.length - 2);
  return times[whole] + clamp(position - whole, 0, 1) * (times[whole + 1] - times[whole]);
}

function rangeOf({ recording, start, end }) {
  return { recording, first: windowAt(recordings[recording], start), last: windowAt(recordings[recording], end) };
}

const lengthOf = (range) => range.last - range.first;
const xOf = (range, width, time) =>
  ((windowAt(recordings[range.recording], time) - range.first) / lengthOf(range)) * width;
const windowOfX = (range, width, x) => range.first + (x / width) * lengthOf(range);

function show(first, length) {
  const count = windowCount(recordings[view.recording]);
  const shown = clamp(length, Math.min(FEWEST_WINDOWS, count), count);
  view.first = clamp(first, 0, count - shown);
  view.last = view.first + shown;
}

/** Scrolls to the cursor, if that is out of sight. */
function reveal() {
  const position = windowAt(recordings[cursor.recording], cursor.time);
  if (view.recording === cursor.recording && position >= view.first && position <= view.last) return;
  const length =
    view.recording === cursor.recording ? lengthOf(view) : OPENING_SECONDS / recordings[cursor.recording].hop;
  view.recording = cursor.recording;
  show(position - length / 2, length);
}

function select(stretch, time = stretch.time ?? middleOf(stretch)) {
  Object.assign(cursor, { recording: stretch.recording, time });
  reveal();
}

const selectWindow = (position) => select(cursor, timeAt(recordings[cursor.recording], position));

function zoom(factor, around = windowAt(recordings[view.recording], cursor.time)) {
  const length = Math.max(lengthOf(view) * factor, FEWEST_WINDOWS);
  show(around - ((around - view.first) * length) / lengthOf(view), length);
}

/** A colour goes with a key, so it stays when its surface is renamed. */
const colourOf = (label) => draft.colours[work.surfaces.indexOf(label) % draft.colours.length] ?? draft.greys[label];

function fillOf(stretch, group) {
  if (stretch.label) return colourOf(stretch.label);
  return stretch.group === STOPS ? "#ffffff" : stretch.group === group ? IN_GROUP : UNNAMED;
}

function inkOn(colour) {
  const [red, green, blue] = colour.match(/\w\w/g).map((part) => parseInt(part, 16));
  return 0.3 * red + 0.6 * green + 0.1 * blue > 140 ? INK : "white";
}

function box(pen, colour, ...rectangle) {
  pen.fillStyle = colour;
  pen.fillRect(...rectangle);
}

function write(pen, colour, text, x, y) {
  pen.fillStyle = colour;
  pen.fillText(text, x, y);
}

function drawCaption(pen, text, top) {
  box(pen, "#ffffffd0", 0, top, pen.measureText(text).width + 8, 16);
  write(pen, INK, text, 4, top + 8);
}

/** The whole windows under one column of pixels: at least one. */
function windowsUnder(range, width, x) {
  const count = windowCount(recordings[range.recording]);
  const first = clamp(Math.floor(windowOfX(range, width, x)), 0, count - 1);
  return [first, clamp(Math.floor(windowOfX(range, width, x + 1)), first + 1, count)];
}

/** From black through violet and red to yellow. */
const heat = (level) => [Math.sqrt(level), level ** 3, Math.sin(2 * Math.PI * level), 1].map((part) => 255 * part);
const HEAT = Array.from({ length: 256 }, (_, level) => Uint8ClampedArray.from(heat(level / 255)));

/** A canvas with one row for each band. */
function spectrogram(range, width) {
  const [recording, image] = [recordings[range.recording], new ImageData(width || 1, draft.bands)];
  recording.levels ??= Uint8Array.from(atob(recording.spectra), (character) => character.charCodeAt(0));
  for (let x = 0; x < width; x++) {
    const [first, last] = windowsUnder(range, width, x);
    for (let band = 0; band < draft.bands; band++) {
      let total = 0;
      for (let index = first; index < last; index++) total += recording.levels[index * draft.bands + band];
      image.data.set(HEAT[Math.round(total / (last - first))], 4 * ((draft.bands - 1 - band) * width + x));
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height: draft.bands });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** As an area from zero, which reaches the lane's top at `most`. */
function drawCurve(pen, top, height, values, most, caption) {
  for (let x = 0; x < pen.width; x++) {
    const size = Math.min(1, Math.max(...values.slice(...windowsUnder(view, pen.width, x))) / most) * height;
    box(pen, "#7f93ad", x, top + height - size, 1, size);
  }
  drawCaption(pen, caption, top);
}

/** The first of `texts` that fits is written on it. */
function drawBand(pen, range, top, height, { start, end }, colour, texts = []) {
  const [left, right] = [start, end].map((time) => clamp(xOf(range, pen.width, time), 0, pen.width));
  box(pen, colour, left, top, right - left, height);
  const fitting = texts.find((text) => pen.measureText(text).width < right - left - 6);
  if (fitting) write(pen, inkOn(colour), fitting, left + 4, top + height / 2);
}

function textsFor({ label, source, group }) {
  if (label) return [isolated(label) + (source && ", by place"), label, `${isolated(label.slice(0, 4))}…`];
  return isNumbered(group) ? [`group ${group}`, `${group}`] : group === STOPS ? ["stop"] : [];
}

function drawOverview(stretches) {
  const [pen, { group }] = [penOf(overview), selected()];
  const whole = { ...view, first: 0, last: windowCount(recordings[view.recording]) };
  for (const stretch of stretches) drawBand(pen, whole, 3, pen.height - 8, stretch, fillOf(stretch, group));
  const scale = pen.width / whole.last;
  pen.strokeRect(view.first * scale + 0.5, 0.5, lengthOf(view) * scale - 1, pen.height - 3);
}

/** `moved` are the stretches beside a boundary that is being dragged. */
function drawTimeline(moved = []) {
  const [pen, recording, chosen] = [penOf(timeline, TEXT), recordings[view.recording], selected()];
  const stretches = overlaid(stretchesOf(view.recording), moved);
  drawOverview(stretches);
  for (const stretch of stretches)
    drawBand(pen, view, 0, 28, stretch, fillOf(stretch, chosen.group), textsFor(stretch));
  for (const run of recording.estimates)
    drawBand(pen, view, 30, 16, run, colourOf(run.label), [`model: ${isolated(run.label)}`]);

  const [top, bottom] = [recording.estimates.length ? 48 : 30, pen.height - 16];
  const lane = (bottom - top) / (recording.speeds ? 4 : 3);
  const { mostVibration, mostSpeed } = draft;
  drawCurve(pen, top, lane, recording.vibration, mostVibration, `vibration, 0 to ${mostVibration} m/s²`);
  pen.drawImage(spectrogram(view, pen.width), 0, top + lane, pen.width, 2 * lane);
  drawCaption(pen, `spectrogram, 0 to ${recording.topFrequency} Hz`, top + lane);
  if (recording.speeds)
    drawCurve(pen, bottom - lane, lane, recording.speeds, mostSpeed, `speed, 0 to ${mostSpeed} m/s`);

  const x = (time) => Math.round(xOf(view, pen.width, time));
  for (const { start } of stretches.slice(1)) {
    box(pen, "#ffffffa0", x(start), 0, 1, bottom);
    box(pen, INK, x(start) - 1, 0, 1, bottom);
  }
  Object.assign(pen, { strokeStyle: BLUE, lineWidth: 3 });
  pen.strokeRect(x(chosen.start), 1.5, x(chosen.end) - x(chosen.start), bottom - 3);
  box(pen, CURSOR, x(cursor.time) - 1, 30, 2, bottom - 26);
  drawAxis(pen, recording, bottom);
}

function drawAxis(pen, recording, top) {
  const apart = (70 / pen.width) * lengthOf(view);
  const step = AXIS_SECONDS.find((seconds) => seconds >= apart * recording.hop) ?? AXIS_SECONDS.at(-1);
  for (let position = view.first; position < view.last; position += apart / 2) {
    const time = Math.ceil(timeAt(recording, position) / step) * step;
    box(pen, INK, xOf(view, pen.width, time), top, 1, 5);
    write(pen, INK, clock(time), xOf(view, pen.width, time) + 3, top + 9);
    position = Math.max(position, windowAt(recording, time));
  }
}

/** The selected recording and those in the same lasting frame, and the viewport that fits their paths. */
function mapView() {
  const own = recordings[cursor.recording].path;
  const shown = recordings.filter(({ path }) => path === own || (own.frame && path?.frame === own.frame));
  const corners = shown.flatMap(({ path }) => path.corners);
  return { shown, viewport: viewportAround(pathCanvas, corners, PATH_MARGIN, MOST_PATH_SCALE) };
}

function trace(pen, viewport, stretch, strokeStyle, lineWidth) {
  const { first, last } = rangeOf(stretch);
  const points = recordings[stretch.recording].path.points.slice(Math.round(first), Math.round(last) + 1);
  Object.assign(pen, { strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" });
  pen.beginPath();
  for (const [index, point] of points.entries()) {
    if (point && !points[index - 1]) pen.moveTo(...toPixels(pathCanvas, viewport, point));
    if (point) pen.lineTo(...toPixels(pathCanvas, viewport, point));
  }
  pen.stroke();
}

function drawPath() {
  const { path, hop } = recordings[cursor.recording];
  pathCanvas.hidden = !path;
  if (!path) return;
  const [pen, { shown, viewport }, { group }] = [penOf(pathCanvas, TEXT), mapView(), selected()];
  const colour = (stretch) => (stretch.label ? colourOf(stretch.label) : stretch.group === group ? BLUE : "#aab3c0");
  const stretches = work.stretches.filter((stretch) => shown.includes(recordings[stretch.recording]));
  for (const stretch of stretches) trace(pen, viewport, stretch, colour(stretch), 1);
  for (const stretch of stretchesOf(cursor.recording)) trace(pen, viewport, stretch, colour(stretch), 2.5);
  trace(pen, viewport, selected(), INK, 8);
  trace(pen, viewport, selected(), fillOf(selected(), group), 4);
  trace(pen, viewport, { ...cursor, start: cursor.time, end: cursor.time + hop }, CURSOR, 10);
  drawCaption(pen, `path, ${(pen.width / viewport.scale).toFixed(0)} m across`, 0);
}

pathCanvas.onclick = ({ offsetX, offsetY }) => {
  const [{ points }, { viewport }] = [recordings[cursor.recording].path, mapView()];
  const away = ([x, y]) => Math.hypot(x - offsetX, y - offsetY);
  const nearest = least(points.filter(Boolean), (point) => away(toPixels(pathCanvas, viewport, point)));
  act(() => selectWindow(points.indexOf(nearest) + 0.5));
};

overview.onclick = ({ offsetX }) =>
  act(() => selectWindow((offsetX / overview.clientWidth) * windowCount(recordings[view.recording])));

const windowUnder = (event) => windowOfX(view, timeline.clientWidth, event.offsetX);
const timeUnder = (event) => timeAt(recordings[view.recording], windowUnder(event));

/** The nearest boundary within the pointer's grip, if any. */
function boundaryUnder(event) {
  const index = work.stretches.indexOf(stretchAt({ recording: view.recording, time: timeUnder(event) }));
  const away = (boundary) => Math.abs(xOf(view, timeline.clientWidth, work.stretches[boundary].start) - event.offsetX);
  const near = [index, index + 1].filter((boundary) => isBoundary(boundary) && away(boundary) <= GRIP_PIXELS);
  return least(near, away);
}

let drag = null;

timeline.onpointerdown = (event) => {
  timeline.setPointerCapture(event.pointerId);
  drag = { x: event.offsetX, position: windowUnder(event), boundary: boundaryUnder(event), moved: [] };
};

timeline.onpointermove = (event) => {
  if (!drag) timeline.style.cursor = boundaryUnder(event) ? "col-resize" : "crosshair";
  if (!drag || !(drag.hasBegun ||= Math.abs(event.offsetX - drag.x) > 2)) return;
  if (drag.boundary) drag.moved = movedTo(drag.boundary, timeUnder(event));
  else show(view.first + drag.position - windowUnder(event), lengthOf(view));
  drawTimeline(drag.moved);
};

timeline.onlostpointercapture = () => {
  act(() => (drag.hasBegun ? commit(drag.moved) : selectWindow(drag.position)));
  drag = null;
};

timeline.ondblclick = () => act(split);

timeline.onwheel = (event) => {
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
    show(view.first + (event.deltaX / 1000) * lengthOf(view), lengthOf(view));
  else zoom(Math.exp(event.deltaY / 500), windowUnder(event));
  drawTimeline();
};
