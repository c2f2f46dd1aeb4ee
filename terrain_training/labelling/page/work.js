// The person's work: the stretches as they are now, their history, and their copy in the browser's storage.

const STORAGE_KEY = `terrain label ${draft.id}`;
const MOST_UNDOS = 500;

const work = {
  /** {recording, start, end, label, group, stop}, in order. They cover every recording from end to end. */
  stretches: draft.stretches,
  /** In the order of their keys. */
  surfaces: [...draft.surfaces],
  undone: [],
  done: [],
  /** Whether closing the page would lose something. */
  atRisk: false,
};

/** The stretch that holds this time is the selected one, so the selection outlasts every edit. */
const cursor = { recording: 0, time: 0 };

function indexAt(recording, time) {
  return work.stretches.findLastIndex((stretch) => stretch.recording === recording && stretch.start <= time);
}

const selectedIndex = () => indexAt(cursor.recording, cursor.time);
const selected = () => work.stretches[selectedIndex()];
const stretchesOf = (recording) => work.stretches.filter((stretch) => stretch.recording === recording);

const [STOPS, LOOSE] = ["Stops", "In no group"];
const groupOf = (stretch) => (stretch.stop ? STOPS : stretch.group ? `Group ${stretch.group}` : LOOSE);
const membersWith = (stretch) => work.stretches.filter((other) => groupOf(other) === groupOf(stretch));

/** The members of each group, in the order of their numbers. */
function groups() {
  const place = (stretch) => (stretch.stop ? Number.MAX_VALUE : (stretch.group ?? Number.MAX_SAFE_INTEGER));
  const members = new Map();
  for (const stretch of [...work.stretches].sort((one, other) => place(one) - place(other))) {
    if (!members.has(groupOf(stretch))) members.set(groupOf(stretch), []);
    members.get(groupOf(stretch)).push(stretch);
  }
  return [...members.values()];
}

/** Stretches are never changed in place, so the history shares them. */
function commit(stretches, before = work.stretches) {
  if (JSON.stringify(stretches) === JSON.stringify(before)) return;
  work.done = [...work.done.slice(1 - MOST_UNDOS), { stretches: before, cursor: { ...cursor } }];
  work.undone = [];
  work.stretches = stretches;
  store();
}

function travel(from, to) {
  const step = from.pop();
  if (!step) return;
  to.push({ stretches: work.stretches, cursor: step.cursor });
  work.stretches = step.stretches;
  Object.assign(cursor, step.cursor);
  store();
}

function store() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify({ stretches: work.stretches, surfaces: work.surfaces }));
    work.atRisk = false;
  } catch {
    work.atRisk = true;
  }
}

/** Whether there was earlier work. */
function restore() {
  try {
    const { stretches, surfaces } = JSON.parse(localStorage.getItem(STORAGE_KEY));
    Object.assign(work, { stretches, surfaces: [...new Set([...surfaces, ...draft.surfaces])] });
    return true;
  } catch {
    return false;
  }
}

/** As terrain_training/cli/label.py writes the draft. */
function asCsv() {
  const quoted = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const isWritten = ({ recording, start, label, stop }) =>
    label || !stop || (start === 0 && recordings[recording].mustStartAtZero);
  const rows = work.stretches
    .filter(isWritten)
    .map((stretch) => [
      quoted(recordings[stretch.recording].cell),
      stretch.start.toFixed(3),
      stretch.end.toFixed(3),
      stretch.label,
      opinionOf(stretch).suggested,
      stretch.group ?? "",
    ]);
  return [draft.columns, ...rows].map((row) => `${row.join(",")}\n`).join("");
}
