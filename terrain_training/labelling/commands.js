// Every command, with its key, and the start of the page. A button runs the command that its data-command names.

const nameBox = byId("name");

/** Runs something that the user asked for, and shows its outcome. */
function act(action) {
  byId("status").textContent = action() ?? "";
  render();
}

/** Only case and spaces are evened out here. Reading the table gives every label its final form. */
function withName(typed, use) {
  const label = typed.trim().toLowerCase().replace(/\s+/g, "_");
  if (!/[\p{L}\p{N}]/u.test(label)) return "Type the surface's name, with a letter or a digit in it.";
  if (draft.reserved.includes(label)) return `“${label}” is reserved: leave such ground without a name.`;
  nameBox.value = "";
  nameBox.blur();
  return use(label);
}

function withTypedName(use) {
  nameBox.focus();
  return withName(nameBox.value, use);
}

function askToRename(old) {
  const typed = prompt(`Rename ${isolated(old)} everywhere. Another surface's name merges the two.`, old);
  if (typed !== null) return withName(typed, (label) => rename(old, label));
}

function startOver() {
  if (confirm("Discard all your work on these recordings, and go back to the draft?")) commit(draft.stretches);
}

function save() {
  const href = URL.createObjectURL(new Blob([asCsv()], { type: "text/csv" }));
  for (const recording of work.unsaved) store(recording, Date.now());
  element("a", { href, download: "labels.csv" }).click();
  return "Saved among your downloads. Give that file to --labels.";
}

/** Chooses the item that is `by` places on from `current`, or the first if there is no current one. */
function step(items, current, by, choose = select) {
  if (items.length) choose(items[current ? clamp(items.indexOf(current) + by, 0, items.length - 1) : 0]);
}

const stepInTime = (by) => step(work.stretches, selected(), by);
const stepInGroup = (by) => step(membersOf(selected().group), selected(), by);
const stepGroup = (by) => step(groups(), selected().group, by, (group) => select(membersOf(group)[0]));
const stepPriority = (by) => step(draft.priorities, draft.priorities.find(holdsCursor), by, selectPriority);
const stepCursor = (by) =>
  selectWindow(windowAt(recordings[cursor.recording], cursor.time) + (by * lengthOf(view)) / 200);
const nameStretch = (label) => name([selected()], label);
const acceptGroup = () => accept(membersOf(selected().group).filter((stretch) => !stretch.label));

const COMMANDS = {
  nextGroup: { key: "↓", help: "Next group", run: () => stepGroup(1) },
  previousGroup: { key: "↑", help: "Previous group", run: () => stepGroup(-1) },
  nextInGroup: { key: "→", help: "Next stretch of the group", run: () => stepInGroup(1) },
  previousInGroup: { key: "←", help: "Previous stretch of the group", run: () => stepInGroup(-1) },
  next: { key: "Shift+→", help: "Next stretch in time", run: () => stepInTime(1) },
  previous: { key: "Shift+←", help: "Previous stretch in time", run: () => stepInTime(-1) },
  nextPriority: { key: "C", help: "Next of those to look at first", run: () => stepPriority(1) },
  previousPriority: { key: "Shift+C", help: "Previous of those", run: () => stepPriority(-1) },
  type: { key: "N", help: "Type a name", run: () => nameBox.focus() },
  nameStretch: { key: "Enter", help: "Give that name to the stretch", run: () => withTypedName(nameStretch) },
  nameGroup: { key: "Shift+Enter", help: "Give it to the group", run: () => withTypedName(nameGroup) },
  accept: { key: "A", help: "Accept the suggestion", run: () => accept([selected()]) },
  acceptGroup: { key: "Shift+A", help: "Accept those of the group's unnamed stretches", run: acceptGroup },
  clear: { key: "D", help: "Clear the stretch's name", run: () => nameStretch("") },
  clearGroup: { key: "Shift+D", help: "Clear that name in the group", run: () => nameGroup("") },
  takeOut: { key: "X", help: "Take the stretch out of its group", run: () => takeOut(selected()) },
  cursorBack: { key: ",", help: "Move the cursor back", run: () => stepCursor(-1) },
  cursorOn: { key: ".", help: "Move the cursor on", run: () => stepCursor(1) },
  split: { key: "S", help: "Split at the cursor", run: split },
  moveStart: { key: "I", help: "Move the stretch's start to the cursor", run: () => moveToCursor(selectedIndex()) },
  moveEnd: { key: "O", help: "Move its end to the cursor", run: () => moveToCursor(selectedIndex() + 1) },
  mergeNext: { key: "M", help: "Merge with the next", run: () => merge(selectedIndex() + 1) },
  mergePrevious: { key: "Shift+M", help: "Merge with the previous", run: () => merge(selectedIndex()) },
  zoomIn: { key: "+", help: "Zoom in", run: () => zoom(0.5) },
  zoomOut: { key: "-", help: "Zoom out", run: () => zoom(2) },
  undo: { key: "Ctrl+Z", help: "Undo", run: () => retrace(work.done, work.undone) },
  redo: { key: "Ctrl+Shift+Z", help: "Redo", run: () => retrace(work.undone, work.done) },
  save: { key: "Ctrl+S", help: "Save labels.csv", run: save },
  help: { key: "?", help: "Show the keys", run: () => byId("help").showModal() },
  startOver: { run: startOver },
};
const ARROWS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" };

/** Shift counts only with letters and named keys. With a sign, it depends on the keyboard. */
function keyOf(event) {
  const key = event.key.length === 1 ? event.key.toUpperCase() : (ARROWS[event.key] ?? event.key);
  const isShifted = event.shiftKey && !/^[^a-z]$/i.test(event.key);
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${isShifted ? "Shift+" : ""}${key}`;
}

function actionFor(event) {
  const key = keyOf(event);
  const command = Object.values(COMMANDS).find((each) => each.key === key);
  if (event.altKey || event.isComposing || byId("help").open) return null;
  if (event.target === nameBox && key === "Escape") return () => nameBox.blur();
  if (event.target === nameBox) return /Enter$|^Ctrl\+S$/.test(key) ? command?.run : null;
  if (event.target.matches("select") || (event.target.matches("button") && key === "Enter")) return null;
  // What a key types comes first: a digit's key may type + or an arrow, and must then label nothing.
  if (command || key.startsWith("Ctrl+") || event.getModifierState("AltGraph")) return command?.run;
  // Shift turns a digit into a sign, so the top row is known by where its keys lie.
  const digit = event.code.match(/^Digit(\d)$/)?.[1] ?? key.match(/^\d$/)?.[0];
  const label = digit && work.surfaces[(Number(digit) + 9) % 10];
  return label && (() => (event.shiftKey ? nameGroup : nameStretch)(label));
}

for (const each of document.querySelectorAll("[data-command]")) {
  const { key, run } = COMMANDS[each.dataset.command];
  Object.assign(each, { title: key ? `Key: ${key}` : "", onclick: () => act(run) });
}
for (const { key, help } of Object.values(COMMANDS)) if (key) byId("keys").append(tableRow([key, help]));
for (const each of document.querySelectorAll(".with-model")) each.hidden = !draft.modelSurfaces.length;
byId("recording").append(...recordings.map((recording) => new Option(recording.name)));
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
window.onbeforeunload = (event) => (work.storageFailed && work.unsaved.size ? event.preventDefault() : undefined);
// Otherwise the next edit here would overwrite what was done in another tab.
window.onstorage = () => act(load);

act(() => {
  load();
  const doubt = draft.priorities.flat().find(isOpen);
  const members = groups().flatMap(membersOf);
  select(doubt ?? members.find((stretch) => !stretch.label && ![STOPS, BORDERS].includes(stretch.group)) ?? members[0]);
  const isResumed = work.stretches.some((stretch) => stretch.edited);
  return isResumed ? "Your earlier work is back." : "Look through the group below, name it, and go on to the next.";
});
