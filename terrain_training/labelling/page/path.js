// The robot's path in the colours of its stretches, over those of other recordings in the same lasting frame.

const pathCanvas = document.getElementById("path");
const PATH_MARGIN = 14;

/** From metres to pixels, so that all these recordings fit. */
function projection(shown, width, height) {
  const [left, right, bottom, top] = [Math.min, Math.max, Math.min, Math.max].map((pick, side) =>
    pick(...shown.map((recording) => recording.path.bounds[side])),
  );
  const scale = Math.min((width - 2 * PATH_MARGIN) / (right - left), (height - 2 * PATH_MARGIN) / (top - bottom), 100);
  const place = (x, y) => [width / 2 + (x - (left + right) / 2) * scale, height / 2 - (y - (bottom + top) / 2) * scale];
  return { place, metresAcross: width / scale };
}

function sharingFrame(recording) {
  const shares = ({ path }) => recording.path.lasts && path?.lasts && path.frame === recording.path.frame;
  return recordings.filter((other) => other === recording || shares(other));
}

function trace(pen, place, stretch, strokeStyle, lineWidth) {
  const recording = recordings[stretch.recording],
    { x, y } = recording.path;
  const last = Math.min(Math.round(tickAt(recording, stretch.end)), x.length - 1);
  Object.assign(pen, { strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" });
  pen.beginPath();
  for (let tick = Math.round(tickAt(recording, stretch.start)); tick <= last; tick++) {
    if (x[tick] !== null) pen[x[tick - 1] === null ? "moveTo" : "lineTo"](...place(x[tick], y[tick]));
  }
  pen.stroke();
}

function drawPath() {
  const recording = recordings[cursor.recording],
    note = document.getElementById("path-note");
  pathCanvas.hidden = !recording.path;
  note.textContent = recording.pathNote;
  if (!recording.path) return;
  const { pen, width, height } = surfaceOf(pathCanvas),
    shown = sharingFrame(recording),
    group = groupOf(selected());
  const { place, metresAcross } = projection(shown, width, height);
  const colour = (stretch) => (stretch.label ? colourOf(stretch.label) : groupOf(stretch) === group ? BLUE : "#aab3c0");
  const others = work.stretches.filter(
    (each) => each.recording !== cursor.recording && shown.includes(recordings[each.recording]),
  );
  for (const stretch of others) trace(pen, place, stretch, colour(stretch), 1);
  for (const stretch of stretchesOf(cursor.recording)) trace(pen, place, stretch, colour(stretch), 2.5);
  trace(pen, place, selected(), INK, 8);
  trace(pen, place, selected(), fillOf(selected(), group), 4);

  const { x, y } = recording.path,
    tick = Math.min(Math.floor(tickAt(recording, cursor.time)), x.length - 1);
  pen.beginPath();
  if (x[tick] !== null) pen.arc(...place(x[tick], y[tick]), 5, 0, 2 * Math.PI);
  pen.fillStyle = "#00b3a4";
  pen.fill();
  drawCaption({ pen }, `path, ${metresAcross.toFixed(0)} m across`, 0);
}

pathCanvas.onclick = (event) =>
  act(() => {
    const recording = recordings[cursor.recording],
      { x, y } = recording.path;
    const { place } = projection(sharingFrame(recording), pathCanvas.clientWidth, pathCanvas.clientHeight);
    const distances = x.map((_, tick) => {
      const [left, top] = place(x[tick], y[tick]);
      return x[tick] === null ? Infinity : Math.hypot(left - event.offsetX, top - event.offsetY);
    });
    const nearest = distances.reduce((best, distance, tick) => (distance < distances[best] ? tick : best), 0);
    cursor.time = timeAt(recording, nearest + 0.5);
    reveal();
  });
