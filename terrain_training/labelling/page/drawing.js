// Draws a recording's signals and stretches on a canvas. A `range` is the ticks from its left edge to its right one.

const [INK, FAINT, BLUE, UNNAMED, IN_GROUP] = ["#1c2430", "#4d5a66", "#1558c0", "#e9ecf1", "#b9d2fb"];
// From quiet to loud.
const HEAT = [
  [8, 8, 36],
  [78, 18, 123],
  [182, 54, 121],
  [251, 136, 97],
  [252, 253, 191],
];
const HEAT_OF_LEVEL = Array.from({ length: 256 }, (_, level) => {
  const place = (level / 256) * (HEAT.length - 1),
    low = Math.floor(place);
  return [...HEAT[low].map((part, channel) => part + (place - low) * (HEAT[low + 1][channel] - part)), 255];
});

/** A cleared canvas that is as sharp as the screen, and its size in CSS pixels. */
function surfaceOf(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
  return { pen, width, height };
}

function fillOf(stretch, group) {
  if (stretch.label) return colourOf(stretch.label);
  return stretch.stop ? "#ffffff" : groupOf(stretch) === group ? IN_GROUP : UNNAMED;
}

const xOfTick = (range, width, tick) => ((tick - range.first) / (range.last - range.first)) * width;
const tickOfX = (range, width, x) => range.first + (x / width) * (range.last - range.first);

/** The whole ticks under one column of pixels: at least one. */
function ticksUnder(recording, range, width, x) {
  const first = clamp(Math.floor(tickOfX(range, width, x)), 0, tickCount(recording) - 1);
  return [first, clamp(Math.floor(tickOfX(range, width, x + 1)), first + 1, tickCount(recording))];
}

function drawSpectrogram({ pen, width }, recording, range, { top, height }) {
  recording.levels ??= Uint8Array.from(atob(recording.spectra), (character) => character.charCodeAt(0));
  const image = new ImageData(Math.max(1, width), draft.bands);
  for (let x = 0; x < width; x++) {
    const [first, last] = ticksUnder(recording, range, width, x);
    for (let band = 0; band < draft.bands; band++) {
      let total = 0;
      for (let tick = first; tick < last; tick++) total += recording.levels[tick * draft.bands + band];
      image.data.set(HEAT_OF_LEVEL[Math.round(total / (last - first))], 4 * ((draft.bands - 1 - band) * width + x));
    }
  }
  const buffer = new OffscreenCanvas(image.width, image.height);
  buffer.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(buffer, 0, top, width, height);
}

/** As an area from zero, which reaches the lane's top at `most`. */
function drawCurve({ pen, width }, recording, range, { top, height }, values, most) {
  pen.fillStyle = "#7f93ad";
  for (let x = 0; x < width; x++) {
    const size = Math.min(1, Math.max(...values.slice(...ticksUnder(recording, range, width, x))) / most) * height;
    pen.fillRect(x, top + height - size, 1, size);
  }
}

/** `bands` are {start, end, fill, text}. */
function drawBands({ pen, width }, recording, range, { top, height }, bands) {
  for (const { start, end, fill, text } of bands) {
    const [left, right] = [start, end].map((time) => clamp(xOfTick(range, width, tickAt(recording, time)), 0, width));
    if (right <= left) continue;
    pen.fillStyle = fill;
    pen.fillRect(left, top, right - left, height);
    const fitting = text?.find((words) => pen.measureText(words).width < right - left - 6);
    pen.fillStyle = inkOn(fill);
    if (fitting) pen.fillText(fitting, left + 4, top + height / 2);
  }
}

function drawCaption({ pen }, text, top) {
  pen.fillStyle = "#ffffffd0";
  pen.fillRect(0, top, pen.measureText(text).width + 8, 16);
  pen.fillStyle = INK;
  pen.fillText(text, 4, top + 8);
}
