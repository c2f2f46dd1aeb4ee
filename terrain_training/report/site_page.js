// Draws the map, and lists the passes at a click. `site` comes from site_page.py; a step is an index into its lists.
// It runs after labelling/common.js.
const [canvas, reach, choice] = ["map", "reach", "choice"].map(byId);
const steps = [...site.xy.keys()];
let view = viewportAround(canvas, site.corners);
let pen, layer, clicked, pressed, marked = [];

// A name that is written from right to left must not reorder its line.
const isolated = (text) => element("bdi", {}, text);
const distance = (step, [x, y]) => Math.hypot(site.xy[step][0] - x, site.xy[step][1] - y);
const closest = (some, place) => least(some, (step) => distance(step, place));
const stopwatch = (tenths) => `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
const times = (run) => [Math.floor(10 * site.at[run[0]]), Math.floor(10 * site.at[run.at(-1)]) + 1].map(stopwatch);
const toCanvas = (point) => toPixels(canvas, view, point);
const toMetres = (left, top) => [view.x + (left - canvas.clientWidth / 2) / view.scale, view.y - (top - canvas.clientHeight / 2) / view.scale];

function draw() {
  pen = penOf(canvas, { imageSmoothingEnabled: false });
  for (const { picture, corners } of [site.plan, layer.image].filter(Boolean)) {
    const [[left, bottom], [right, top]] = corners.map(toCanvas);
    pen.drawImage(picture, left, top, right - left, bottom - top);
  }
  const width = Math.max(3, site.width * view.scale);
  layer.key.forEach(([, colour], entry) => dots(steps.filter((step) => layer.steps[step] === entry), colour, width));
  dots(marked, "black", Math.max(3, width / 3));
  drawScaleBar();
}

function dots(some, colour, width) {
  pen.fillStyle = colour;
  for (const [left, top] of some.map((step) => toCanvas(site.xy[step]))) {
    pen.beginPath();
    pen.arc(left, top, width / 2, 0, 2 * Math.PI);
    pen.fill();
  }
}

function drawScaleBar() {
  const metres = 10 ** Math.floor(Math.log10(250 / view.scale));
  pen.fillRect(10, canvas.clientHeight - 10, metres * view.scale, 2);
  pen.fillText(`${metres} m`, 10, canvas.clientHeight - 15);
}

function showLayer(title) {
  layer = site.layers[title];
  for (const button of document.querySelectorAll("#layers button")) button.ariaPressed = button.textContent === title;
  const swatch = (colour) => element("i", { style: `background: ${colour}` });
  fill("key", layer.key.map(([name, colour]) => element("span", {}, swatch(colour), isolated(name))));
  fill("about", [layer.note]);
  draw();
}

function show(viewport) {
  view = viewport;
  draw();
}

function zoom(factor, [x, y] = [view.x, view.y]) {
  const scale = clamp(view.scale * factor, 0.05, 500);
  show({ x: x + ((view.x - x) * view.scale) / scale, y: y + ((view.y - y) * view.scale) / scale, scale });
}

// The steps before and after this one, for as long as they belong and the track has no gap.
function runAround(step, belongs) {
  const follows = (next, last) => site.recording[next] === site.recording[step] && distance(next, site.xy[last]) < 2 * site.nearby && belongs(next);
  let [first, last] = [step, step];
  while (follows(first - 1, first)) first--;
  while (follows(last + 1, last)) last++;
  return steps.slice(first, last + 1);
}

// Each as its steps within reach of the place, the latest first.
function passesAt(place) {
  const isNear = (step) => distance(step, place) <= site.nearby;
  const starts = steps.filter((step) => isNear(step) && !(site.recording[step - 1] === site.recording[step] && isNear(step - 1)));
  return starts.map((step) => runAround(step, isNear)).reverse();
}

function select(place) {
  const step = closest(steps, place);
  // A finger may miss a thin line by some pixels.
  clicked = distance(step, place) <= Math.max(site.nearby, 12 / view.scale) ? site.xy[step] : null;
  byId("found").hidden = !clicked;
  const surface = site.names[site.surface[step]];
  const found = clicked ? ["the map has ", isolated(surface.text), site.known[step] ? "." : ", but only a label would make that known."] : ["no pass came by."];
  fill("place", [`At x ${place[0].toFixed(1)}, y ${place[1].toFixed(1)}, `, ...found]);
  // A slow patch is marked whole. Fast ground may go on for the whole drive.
  reach.value = surface.slow ? "" : 2;
  choice.value = surface.cell;
  listPasses();
}

function listPasses() {
  const passes = clicked ? passesAt(clicked).map((pass) => closest(pass, clicked)) : [];
  const row = (step) => {
    const felt = runAround(step, (other) => site.felt[other] === site.felt[step]);
    const name = element("span", {}, isolated(site.names[site.felt[step]].text), site.labelled[step] && " (label)");
    return tableRow([isolated(site.recordings[site.recording[step]].text), ...times(felt), name]);
  };
  fill("passes", passes.map(row));
  // The latest label settles its own lane. A pass beside it needs a row of its own.
  const lanes = passes.reduce((kept, step) => (kept.some((other) => distance(step, site.xy[other]) < site.sameLane) ? kept : [...kept, step]), []);
  const runs = lanes.map(toLabel);
  const cell = (run) => isolated(site.recordings[site.recording[run[0]]].cell);
  fill("rows", runs.flatMap((run) => [cell(run), `,${times(run)},`, isolated(choice.value), "\n"]));
  marked = runs.flat();
  draw();
}

function toLabel(step) {
  const inReach = (other) => distance(other, clicked) <= (reach.value === "" ? Infinity : +reach.value);
  const patch = runAround(step, (other) => inReach(other) && site.surface[other] === site.surface[step]);
  // Other passes end the patch a little further on. So the label goes on into fast ground, but never into slow.
  const isFringe = (other) => !site.names[site.surface[other]].slow && [patch[0], patch.at(-1)].some((end) => distance(other, site.xy[end]) <= site.nearby);
  return runAround(step, (other) => (other >= patch[0] && other <= patch.at(-1)) || (inReach(other) && isFringe(other)));
}

canvas.onpointerdown = (event) => {
  pressed = { place: toMetres(event.offsetX, event.offsetY), left: event.offsetX, top: event.offsetY, dragged: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (!pressed || !(pressed.dragged ||= Math.hypot(event.offsetX - pressed.left, event.offsetY - pressed.top) > 5)) return;
  const [x, y] = toMetres(event.offsetX, event.offsetY);
  show({ ...view, x: view.x + pressed.place[0] - x, y: view.y + pressed.place[1] - y });
};
canvas.onpointerup = () => {
  if (pressed && !pressed.dragged) select(pressed.place);
  pressed = null;
};
canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(2 ** (-event.deltaY / 300), toMetres(event.offsetX, event.offsetY));
};
function showPlaceOf(row) {
  [view.x, view.y] = [...row.cells].slice(-2).map((cell) => +cell.textContent);
  select([view.x, view.y]);
  canvas.scrollIntoView();
}
for (const row of document.querySelectorAll("#places tr:has(td)")) row.onclick = () => showPlaceOf(row);
byId("closer").onclick = () => zoom(2);
byId("further").onclick = () => zoom(1 / 2);
byId("whole").onclick = () => show(viewportAround(canvas, site.corners));
reach.oninput = choice.onchange = listPasses;
window.onresize = draw;

for (const image of [site.plan, ...Object.values(site.layers).map((each) => each.image)].filter(Boolean)) {
  image.picture = Object.assign(new Image(), { src: image.source, onload: draw });
}
choice.append(...site.choices.map((each) => new Option(each.text, each.cell)));
fill("layers", Object.keys(site.layers).map((title) => element("button", { onclick: () => showLayer(title) }, title)));
showLayer("Surfaces");
