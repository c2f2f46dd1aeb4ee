// Every command, with its key, and the start of the page. A button runs the command that its data-command names.

const nameBox = byId("name");
const RESERVED = ["unknown", "no_data"];

/** Runs something that a person asked for, and shows its outcome. */
function act(action) {
  const said = action();
  const warning = work.atRisk ? "This browser cannot keep your work: save it before you leave. " : "";
  byId("status").textContent = byId("status").title = warning + (said ?? "");
  render();
}

function withTypedName(apply) {
  const label = normalise(nameBox.value);
  nameBox.focus();
  if (!label) return "Type the surface's name, with a letter or a digit in it.";
  if (RESERVED.includes(label)) return `“${label}” is reserved: leave such ground without a name.`;
  nameBox.value = "";
  nameBox.blur();
  return apply(label);
}

/** Selects the item that is `by` places on from `current`, or the first if there is no current one. */
function step(items, current, by, choose = select) {
  if (items.length) choose(items[current < 0 ? 0 : clamp(current + by, 0, items.length - 1)]);
}

const stepInRecording = (by) => step(work.stretches, selectedIndex(), by);
const stepInGroup = (by) => step(membersWith(selected()), membersWith(selected()).indexOf(selected()), by);
const stepGroup = (by) =>
  step(
    groups().map(([first]) => first),
    groups().findIndex((each) => each.includes(selected())),
    by,
  );
const stepConcern = (by) =>
  step(draft.concerns, draft.concerns.findLastIndex(isAtCursor), by, (each) => select(each, each.time));

function stepCursor(by) {
  const recording = recordings[cursor.recording];
  cursor.time = timeAt(recording, tickAt(recording, cursor.time) + (by * (view.last - view.first)) / 200);
  reveal();
}

function save() {
  const href = URL.createObjectURL(new Blob([asCsv()], { type: "text/csv" }));
  element("a", { href, download: "labels.csv" }).click();
  work.atRisk = false;
  return "Saved among your downloads. Give that file to --labels.";
}

function retrace(from, to) {
  travel(from, to);
  reveal();
}

const unnamedInGroup = () => membersWith(selected()).filter((stretch) => !stretch.label);
const hasSuggestion = (stretch) => opinionOf(stretch).suggested;

const COMMANDS = {
  nextGroup: { key: "ArrowDown", help: "Next group", run: () => stepGroup(1) },
  previousGroup: { key: "ArrowUp", help: "Previous group", run: () => stepGroup(-1) },
  nextInGroup: { key: "ArrowRight", help: "Next stretch of the group", run: () => stepInGroup(1) },
  previousInGroup: { key: "ArrowLeft", help: "Previous stretch of the group", run: () => stepInGroup(-1) },
  next: { key: "Shift+ArrowRight", help: "Next stretch in time", run: () => stepInRecording(1) },
  previous: { key: "Shift+ArrowLeft", help: "Previous stretch in time", run: () => stepInRecording(-1) },
  nextConcern: { key: "C", help: "Next of those to look at first", run: () => stepConcern(1) },
  previousConcern: { key: "Shift+C", help: "Previous of those", run: () => stepConcern(-1) },
  type: { key: "N", help: "Type a name", run: () => nameBox.focus() },
  nameStretch: {
    key: "Enter",
    help: "Give that name to the stretch",
    run: () => withTypedName((label) => name([selected()], label)),
  },
  nameGroup: { key: "Shift+Enter", help: "Give it to the group", run: () => withTypedName(nameGroup) },
  accept: {
    key: "A",
    help: "Accept the suggestion",
    run: () => accept([selected()]),
    possible: () => hasSuggestion(selected()),
  },
  acceptGroup: {
    key: "Shift+A",
    help: "Accept those of the group's unnamed stretches",
    run: () => accept(unnamedInGroup()),
    possible: () => unnamedInGroup().some(hasSuggestion),
  },
  clear: {
    key: "D",
    help: "Clear the stretch's name",
    run: () => name([selected()], ""),
    possible: () => selected().label,
  },
  clearGroup: {
    key: "Shift+D",
    help: "Clear that name in the group",
    run: () => nameGroup(""),
    possible: () => selected().label,
  },
  takeOut: {
    key: "X",
    help: "Take the stretch out of its group",
    run: () => takeOut(selected()),
    possible: () => groupOf(selected()) !== LOOSE,
  },
  cursorBack: { key: ",", help: "Move the cursor back", run: () => stepCursor(-1) },
  cursorOn: { key: ".", help: "Move the cursor on", run: () => stepCursor(1) },
  split: { key: "S", help: "Split at the cursor", run: split },
  moveStart: { key: "I", help: "Move the stretch's start to the cursor", run: () => moveToCursor(selectedIndex()) },
  moveEnd: { key: "O", help: "Move its end to the cursor", run: () => moveToCursor(selectedIndex() + 1) },
  mergeNext: { key: "M", help: "Merge with the next", run: () => merge(selectedIndex() + 1) },
  mergePrevious: { key: "Shift+M", help: "Merge with the previous", run: () => merge(selectedIndex()) },
  zoomIn: { key: "+", help: "Zoom in", run: () => zoom(0.5) },
  zoomOut: { key: "-", help: "Zoom out", run: () => zoom(2) },
  undo: { key: "Ctrl+Z", help: "Undo", run: () => retrace(work.done, work.undone), possible: () => work.done.length },
  redo: {
    key: "Ctrl+Shift+Z",
    help: "Redo",
    run: () => retrace(work.undone, work.done),
    possible: () => work.undone.length,
  },
  save: { key: "Ctrl+S", help: "Save labels.csv", run: save },
  help: { key: "?", help: "Show the keys", run: () => byId("help").showModal() },
  startOver: { run: () => commit(draft.stretches) },
};
const ARROWS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" };
const isPossible = (command) => !command.possible || command.possible();
const shownKey = (key) => key.replace(/Arrow\w+/, (arrow) => ARROWS[arrow]);

function showCommands() {
  for (const each of document.querySelectorAll("[data-command]")) {
    each.disabled = !isPossible(COMMANDS[each.dataset.command]);
    each.hidden = each.dataset.command.startsWith("accept") && !draft.hasModel;
  }
}

/** Shift counts only with letters and named keys. With a sign, it depends on the keyboard. */
function keyOf(event) {
  const isSign = /^[^a-z]$/i.test(event.key),
    key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.shiftKey && !isSign ? "Shift+" : ""}${key}`;
}

function actionFor(event) {
  const key = keyOf(event),
    command = Object.values(COMMANDS).find((each) => each.key === key);
  if (event.altKey || event.isComposing || byId("help").open) return null;
  if (event.target === nameBox && key === "Escape") return () => nameBox.blur();
  if (event.target === nameBox) return /Enter$|^Ctrl\+S$/.test(key) ? command?.run : null;
  if (event.target.matches("select") || (event.target.matches("button") && key === "Enter")) return null;
  // By where the key lies, since Shift turns a digit into a sign.
  const digit = event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
  const label = digit && !key.startsWith("Ctrl+") && shownSurfaces()[(Number(digit) + 9) % 10];
  if (label) return () => (event.shiftKey ? nameGroup(label) : name([selected()], label));
  return command && isPossible(command) ? command.run : null;
}

function start() {
  for (const each of document.querySelectorAll("[data-command]")) {
    const { key, run } = COMMANDS[each.dataset.command];
    Object.assign(each, { title: key ? `Key: ${shownKey(key)}` : "", onclick: () => act(run) });
  }
  const keys = Object.values(COMMANDS)
    .filter(({ key }) => key)
    .map(({ key, help }) => [shownKey(key), help]);
  const digits = [
    ["1 to 9, 0", "Give that surface to the stretch"],
    ["Shift+1 to 9, 0", "Give it to the group"],
  ];
  fill(
    "keys",
    [...digits, ...keys].map((cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)))),
  );
  fill(
    "recording",
    recordings.map((recording) => element("option", {}, recording.name)),
  );
  byId("recording").onchange = ({ target }) => {
    target.blur();
    act(() => select(stretchesOf(target.selectedIndex)[0]));
  };
  document.onkeydown = (event) => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    act(action);
  };
  window.onresize = render;
  window.onbeforeunload = (event) => (work.atRisk ? event.preventDefault() : undefined);
  // Otherwise the next edit here would overwrite what was done in another tab.
  window.onstorage = ({ key }) => key === STORAGE_KEY && restore() && render();
  act(() => {
    const resumed = restore(),
      [concern] = draft.concerns;
    if (concern) select(concern, concern.time);
    else
      select(
        groups()
          .flat()
          .find((stretch) => !stretch.label) ?? work.stretches[0],
      );
    return resumed ? "Your earlier work is back." : "Look through the group below, name it, and go on to the next.";
  });
}

start();
