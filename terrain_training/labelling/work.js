// The user's work: the stretches as they are now, every edit of them, undo, and their copy in the browser's storage.
// Times are seconds from a recording's start, as in labels.csv.

/** What `terrain label` found, which never changes. page.py describes it. */
const draft = JSON.parse(byId("draft").textContent);
const recordings = draft.recordings;
const [UNGROUPED, BORDERS, STOPS] = draft.groups.slice(-3);
const SHORTEST_SECONDS = 0.2;

const work = {
  /** {recording, start, end, label, source, group, edited}, in order. They cover every recording from end to end. */
  stretches: draft.stretches,
  /** In the order of their digit keys. A gap keeps the later ones in place. */
  surfaces: draft.surfaces,
  /** The recordings that have changed since labels.csv was saved. */
  unsaved: new Set(),
  storageFailed: false,
  done: [],
  undone: [],
};

/** The stretch that holds this time is the selected one, so the selection outlasts every edit. */
const cursor = { recording: 0, time: 0 };

const sum = (values) => values.reduce((total, value) => total + value, 0);
const rounded = (time) => Math.round(time * 1000) / 1000;
const clock = (time) => `${Math.floor(time / 60)}:${String(Math.floor(time % 60)).padStart(2, "0")}`;
const counted = (stretches) => `${stretches.length} ${stretches.length === 1 ? "stretch" : "stretches"}`;
/** So that a right-to-left name does not reorder the words around it. */
const isolated = (name) => `\u2068${name}\u2069`;

const middleOf = ({ start, end }) => (start + end) / 2;
const overlap = (one, other) => Math.max(0, Math.min(one.end, other.end) - Math.max(one.start, other.start));
const overlaps = (one, other) => one.recording === other.recording && overlap(one, other) > 0;
const stretchAt = ({ recording, time }, stretches = work.stretches) =>
  stretches.findLast((stretch) => stretch.recording === recording && stretch.start <= time);
const draftedAt = (recording, time) => stretchAt({ recording, time }, draft.stretches);
const selected = () => stretchAt(cursor);
const selectedIndex = () => work.stretches.indexOf(selected());
const stretchesOf = (recording) => work.stretches.filter((stretch) => stretch.recording === recording);
const isNumbered = (group) => typeof group === "number";
const groupTitle = (group) => (isNumbered(group) ? `Group ${group}` : group);
const membersOf = (group) => work.stretches.filter((stretch) => stretch.group === group);
const groups = () => draft.groups.filter((group) => membersOf(group).length);

/** The draft's suggestion, or for a stretch that has been cut anew, what the model said for most of it. */
function suggestionFor({ recording, start, end }) {
  const drafted = draftedAt(recording, start);
  if (drafted.start === start && drafted.end === end) return drafted.suggested;
  const settled = { start: Math.min(start + draft.settling, middleOf({ start, end })), end };
  const runsOf = (label) => recordings[recording].estimates.filter((run) => run.label === label);
  const isMost = (label) => 2 * sum(runsOf(label).map((run) => overlap(run, settled))) > end - settled.start;
  return draft.modelSurfaces.find(isMost) ?? "";
}

/** A doubt of the model's is answered once the label there has been given, changed or confirmed. */
const isOpen = (doubt) => stretchAt(doubt).label === doubt.label && stretchAt(doubt).source === doubt.source;

// Every change is a list of stretches that is laid over the others. So it touches nothing else, whether it is an edit,
// an undo, the work of another tab, or work from before the command was run again.

function overlaid(stretches, changed) {
  const all = [...stretches.flatMap((stretch) => uncovered(stretch, changed)), ...changed];
  return all.sort((one, other) => one.recording - other.recording || one.start - other.start);
}

function uncovered(stretch, changed) {
  const covers = changed.filter((other) => overlaps(stretch, other));
  if (!covers.length) return [stretch];
  const starts = [stretch.start, ...covers.map((cover) => cover.end)];
  const parts = starts.map((start, index) => ({ ...stretch, start, end: covers[index]?.start ?? stretch.end }));
  // Two drafts place the same change a little differently.
  const isSliver = (part) => part.end - part.start < draft.sameChange && !part.label && isNumbered(part.group);
  return parts
    .filter((part) => part.end > part.start)
    .map((part) => (isSliver(part) ? { ...part, group: BORDERS } : part));
}

/** Returns the step that takes it back. */
function apply(step) {
  const replaced = work.stretches.filter((stretch) => step.stretches.some((other) => overlaps(stretch, other)));
  setStretches(overlaid(work.stretches, step.stretches));
  select(step.cursor);
  for (const recording of new Set(replaced.map((stretch) => stretch.recording))) store(recording, null);
  return { stretches: replaced, cursor: step.cursor };
}

function commit(stretches) {
  if (!stretches.length) return;
  work.done.push(apply({ stretches, cursor: { ...cursor } }));
  work.undone = [];
}

function retrace(from, to) {
  if (from.length) to.push(apply(from.pop()));
}

/** A surface that appears takes the key of one that vanishes, as in a renaming, or else the first free key. */
function setStretches(stretches) {
  const used = new Set([...draft.modelSurfaces, ...stretches.map((stretch) => stretch.label), ""]);
  const added = [...used].filter((label) => label && !work.surfaces.includes(label));
  const kept = work.surfaces.map((label) => (used.has(label) ? label : (added.shift() ?? "")));
  work.surfaces = [...kept.map((label) => label || (added.shift() ?? "")), ...added];
  work.stretches = stretches;
}

// Edits are stored by recording, so that they outlast a new draft.

const SURFACES_KEY = `terrain label ${location.pathname} ${draft.surfaces}`;

/** `savedAt` is when labels.csv was saved with these edits, or null. */
function store(recording, savedAt) {
  const edits = stretchesOf(recording).filter((stretch) => stretch.edited);
  work.unsaved[savedAt ? "delete" : "add"](recording);
  try {
    localStorage.setItem(recordings[recording].key, JSON.stringify({ edits, savedAt }));
    localStorage.setItem(SURFACES_KEY, JSON.stringify(work.surfaces));
  } catch {
    work.storageFailed = true;
  }
}

function load() {
  try {
    work.surfaces = JSON.parse(localStorage.getItem(SURFACES_KEY)) ?? draft.surfaces;
    setStretches(overlaid(draft.stretches, [...recordings.keys()].flatMap(storedEdits)));
  } catch {
    work.storageFailed = true;
  }
}

function storedEdits(recording) {
  const stored = JSON.parse(localStorage.getItem(recordings[recording].key));
  work.unsaved[stored && !stored.savedAt ? "add" : "delete"](recording);
  // A table that is newer than the save holds these edits, and perhaps corrections of them.
  if (!stored || (stored.savedAt && stored.savedAt <= recordings[recording].tableTime)) return [];
  // Each draft numbers its groups anew. `anchor` is the middle of the stretch that an edit was made from.
  const groupOf = ({ group, anchor }) => (isNumbered(group) ? draftedAt(recording, anchor).group : group);
  return stored.edits.map((edit) => ({ ...edit, recording, group: groupOf(edit) }));
}

/** In the draft's own form. A label that a spreadsheet would run gets an underscore, which reading drops. */
function asCsv() {
  const quoted = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  // Without its row, a stop that was cleared would get back a label that its recording holds.
  const keepsRow = ({ recording, start }) =>
    draftedAt(recording, start).label || (start === 0 && recordings[recording].mustStartAtZero);
  const isWritten = (stretch) => stretch.label || stretch.group !== STOPS || keepsRow(stretch);
  const cells = (stretch) => [
    quoted(recordings[stretch.recording].cell),
    stretch.start.toFixed(3),
    stretch.end.toFixed(3),
    quoted(stretch.label.replace(/^(?=[=+\-@])/, "_")),
    suggestionFor(stretch),
    isNumbered(stretch.group) ? stretch.group : "",
    stretch.source,
  ];
  return [draft.columns, ...work.stretches.filter(isWritten).map(cells)].map((row) => `${row.join(",")}\n`).join("");
}

// The edits. Each is one step of undo, and returns what to tell the user.

const edited = (stretch, changes) => ({ anchor: middleOf(stretch), ...stretch, ...changes, edited: true });

/** A carried label that is cleared leaves its group too, which keeps --by-place from carrying it there again. */
function name(stretches, label) {
  const groupOf = (stretch) => (stretch.source && !label ? UNGROUPED : stretch.group);
  const changed = stretches.filter((stretch) => stretch.label !== label || stretch.source);
  commit(changed.map((stretch) => edited(stretch, { label, source: "", group: groupOf(stretch) })));
  return `${counted(stretches)} ${label ? `named ${isolated(label)}` : "cleared"}.`;
}

/** Names those that have no name. If all have one, it names those that are named like the selected one. */
function nameGroup(label) {
  if ([UNGROUPED, BORDERS].includes(selected().group)) return "This stretch is in no group: name it by itself.";
  const members = membersOf(selected().group);
  const replaced = label && members.some((stretch) => !stretch.label) ? "" : selected().label;
  const chosen = members.filter((stretch) => stretch.label === replaced);
  const kept = members.filter((stretch) => ![replaced, label, ""].includes(stretch.label));
  return name(chosen, label) + (kept.length ? ` ${kept.length} kept another name.` : "");
}

function rename(old, label) {
  const stretches = work.stretches.filter((stretch) => stretch.label === old && old !== label);
  commit(stretches.map((stretch) => edited(stretch, { label })));
  return `${counted(stretches)} renamed ${isolated(label)}.`;
}

function accept(stretches) {
  const suggested = stretches.filter(suggestionFor);
  commit(suggested.map((stretch) => edited(stretch, { label: suggestionFor(stretch), source: "" })));
  return suggested.length ? `Suggestion accepted for ${counted(suggested)}.` : "The model suggests nothing here.";
}

/** It is other ground, so it loses a name that it shares with the group. The group stays in view. */
function takeOut(stretch) {
  if (stretch.group === UNGROUPED) return "This stretch is in no group.";
  const members = membersOf(stretch.group);
  const others = members.filter((other) => other !== stretch);
  const shared = stretch.label && others.some((other) => other.label === stretch.label);
  commit([edited(stretch, { group: UNGROUPED, ...(shared && { label: "", source: "" }) })]);
  if (others.length) select(others[members.indexOf(stretch)] ?? others.at(-1));
  return `Taken out${shared ? ", and its name cleared" : ""}. It is now under “${UNGROUPED}”.`;
}

function split() {
  const [stretch, time] = [selected(), rounded(cursor.time)];
  if (Math.min(time - stretch.start, stretch.end - time) < SHORTEST_SECONDS) return "Place the cursor inside it first.";
  cursor.time = time;
  commit([edited(stretch, { end: time }), edited(stretch, { start: time })]);
  return `Split at ${clock(time)}.`;
}

/** A boundary is known by the index of the stretch that it starts. */
const isBoundary = (index) => work.stretches[index]?.start > 0;

/** The selected stretch takes in its neighbour, and that one's name only if it has none. */
function merge(boundary) {
  if (!isBoundary(boundary)) return "The recording ends there.";
  const [left, right] = work.stretches.slice(boundary - 1);
  const { label, source } = [selected(), left, right].find((stretch) => stretch.label) ?? left;
  const ground = [selected(), left, right].find((stretch) => stretch.group !== STOPS) ?? left;
  commit([edited(ground, { start: left.start, end: right.end, label, source })]);
  return label ? `Merged, as ${isolated(label)}.` : "Merged.";
}

/** The two stretches beside a boundary, once it has moved. */
function movedTo(boundary, wanted) {
  const [left, right] = work.stretches.slice(boundary - 1);
  const room = Math.min(SHORTEST_SECONDS, left.end - left.start, right.end - right.start);
  const time = rounded(clamp(wanted, left.start + room, right.end - room));
  return [edited(left, { end: time }), edited(right, { start: time })];
}

function moveToCursor(boundary) {
  if (!isBoundary(boundary)) return "The recording ends there.";
  const index = selectedIndex();
  commit(movedTo(boundary, cursor.time));
  cursor.time = middleOf(work.stretches[index]);
  return `Boundary moved to ${clock(work.stretches[boundary].start)}.`;
}
