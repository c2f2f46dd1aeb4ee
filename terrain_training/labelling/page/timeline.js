// The selected recording from end to end, a part of it in detail, and what the mouse does in both.

const [overview, timeline] = ["overview", "timeline"].map((id) => document.getElementById(id));
const [OPENING_SECONDS, FEWEST_TICKS, GRIP_PIXELS] = [240, 20, 5];
const AXIS_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];

const view = { recording: null, first: 0, last: 1 };

function showTicks(first, length) {
  const count = tickCount(recordings[view.recording]),
    shown = Math.min(Math.max(length, FEWEST_TICKS), count);
  view.first = clamp(first, 0, count - shown);
  view.last = view.first + shown;
}

/** Scrolls to the cursor, if that is out of sight. */
function reveal() {
  const recording = recordings[cursor.recording],
    tick = tickAt(recording, cursor.time);
  const isSame = view.recording === cursor.recording;
  const length = isSame ? view.last - view.first : OPENING_SECONDS / recording.tickSeconds;
  view.recording = cursor.recording;
  if (!isSame || tick < view.first || tick > view.last) showTicks(tick - length / 2, length);
}

function select(stretch, time = middleOf(stretch)) {
  Object.assign(cursor, { recording: stretch.recording, time });
  reveal();
}

function zoom(factor, around = tickAt(recordings[view.recording], cursor.time)) {
  const length = view.last - view.first,
    wanted = Math.max(length * factor, FEWEST_TICKS);
  showTicks(around - ((around - view.first) * wanted) / length, wanted);
}

function stretchBands() {
  const group = groupOf(selected());
  return stretchesOf(view.recording).map((stretch) => {
    const plain = stretch.stop ? ["stop"] : stretch.group ? [`group ${stretch.group}`, `${stretch.group}`] : [];
    const text = stretch.label ? [stretch.label, `${stretch.label.slice(0, 4)}…`] : plain;
    return { ...stretch, fill: fillOf(stretch, group), text };
  });
}

function drawOverview() {
  const surface = surfaceOf(overview),
    { pen, width, height } = surface,
    recording = recordings[view.recording];
  const whole = { first: 0, last: tickCount(recording) };
  drawBands(
    surface,
    recording,
    whole,
    { top: 3, height: height - 8 },
    stretchBands().map((band) => ({ ...band, text: [] })),
  );
  const [left, right] = [view.first, view.last].map((tick) => xOfTick(whole, width, tick));
  pen.strokeStyle = INK;
  pen.strokeRect(left + 0.5, 0.5, right - left - 1, height - 3);
}

function drawTimeline() {
  const surface = surfaceOf(timeline),
    recording = recordings[view.recording];
  let top = 0;
  const lane = (height) => ({ top: (top += height + 2) - height - 2, height });

  drawBands(surface, recording, view, lane(28), stretchBands());
  if (recording.estimates.length) {
    const bands = recording.estimates.map((run) => ({
      ...run,
      fill: colourOf(run.label),
      text: [`model: ${run.label}`],
    }));
    drawBands(surface, recording, view, lane(16), bands);
  }
  const unit = (surface.height - top - 22) / (recording.speeds ? 5 : 4);
  const [vibration, spectrum] = [lane(1.5 * unit), lane(2.5 * unit)],
    speed = recording.speeds && lane(unit);
  drawCurve(surface, recording, view, vibration, recording.vibration, draft.mostVibration);
  drawSpectrogram(surface, recording, view, spectrum);
  if (speed) drawCurve(surface, recording, view, speed, recording.speeds, draft.mostSpeed);
  drawBoundaries(surface, recording, top);
  drawCaption(surface, `vibration, 0 to ${draft.mostVibration} m/s²`, vibration.top);
  drawCaption(surface, `spectrogram, 0 to ${recording.topFrequency} Hz`, spectrum.top);
  if (speed) drawCaption(surface, `speed, 0 to ${draft.mostSpeed} m/s`, speed.top);
  drawAxis(surface, recording, top);
}

function drawBoundaries({ pen, width }, recording, bottom) {
  const xOf = (time) => xOfTick(view, width, tickAt(recording, time));
  for (const { start } of stretchesOf(view.recording).slice(1)) {
    for (const [fill, shift] of [
      ["#ffffffa0", 0],
      [INK, -1],
    ]) {
      pen.fillStyle = fill;
      pen.fillRect(Math.round(xOf(start)) + shift, 0, 1, bottom);
    }
  }
  const { start, end } = selected();
  Object.assign(pen, { strokeStyle: BLUE, lineWidth: 3, fillStyle: "#00b3a4" });
  pen.strokeRect(xOf(start), 1.5, xOf(end) - xOf(start), bottom - 3);
  pen.fillRect(xOf(cursor.time) - 1, 30, 2, bottom - 26);
}

function drawAxis({ pen, width }, recording, top) {
  const leastTicks = (70 / width) * (view.last - view.first);
  const step = AXIS_STEPS.find((seconds) => seconds >= leastTicks * recording.tickSeconds) ?? AXIS_STEPS.at(-1);
  pen.fillStyle = FAINT;
  for (let tick = view.first; tick < view.last;) {
    const time = Math.ceil(timeAt(recording, tick) / step) * step,
      x = xOfTick(view, width, tickAt(recording, time));
    pen.fillRect(x, top, 1, 5);
    pen.fillText(clock(time), x + 3, top + 9);
    tick = Math.max(tick, tickAt(recording, time)) + leastTicks / 2;
  }
}

const tickUnder = (event) => tickOfX(view, timeline.clientWidth, event.offsetX);
const timeUnder = (event) => timeAt(recordings[view.recording], tickUnder(event));

/** The nearest boundary within the pointer's grip, if any. */
function boundaryUnder(event) {
  const index = indexAt(view.recording, timeUnder(event)),
    recording = recordings[view.recording];
  const distance = (boundary) =>
    Math.abs(xOfTick(view, timeline.clientWidth, tickAt(recording, work.stretches[boundary].start)) - event.offsetX);
  const near = [index, index + 1].filter((boundary) => isBoundary(boundary) && distance(boundary) <= GRIP_PIXELS);
  return near.sort((one, other) => distance(one) - distance(other))[0];
}

let drag = null;

timeline.onpointerdown = (event) => {
  timeline.setPointerCapture(event.pointerId);
  drag = { x: event.offsetX, tick: tickUnder(event), boundary: boundaryUnder(event), before: work.stretches };
};

timeline.onpointermove = (event) => {
  if (!drag) timeline.style.cursor = boundaryUnder(event) ? "col-resize" : "crosshair";
  if (!drag || !(drag.moved ||= Math.abs(event.offsetX - drag.x) > 2)) return;
  if (drag.boundary) work.stretches = withBoundaryAt(drag.boundary, timeUnder(event));
  else showTicks(view.first + drag.tick - tickUnder(event), view.last - view.first);
  drawOverview();
  drawTimeline();
};

timeline.onlostpointercapture = () =>
  act(() => {
    if (drag.moved) commit(work.stretches, drag.before);
    else cursor.time = timeAt(recordings[view.recording], drag.tick);
    drag = null;
  });

timeline.ondblclick = () => act(split);

timeline.onwheel = (event) => {
  event.preventDefault();
  const length = view.last - view.first;
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) showTicks(view.first + (event.deltaX / 1000) * length, length);
  else zoom(Math.exp(event.deltaY / 500), tickUnder(event));
  drawOverview();
  drawTimeline();
};

overview.onclick = (event) =>
  act(() => {
    const recording = recordings[view.recording];
    cursor.time = timeAt(recording, (event.offsetX / overview.clientWidth) * tickCount(recording));
    reveal();
  });
