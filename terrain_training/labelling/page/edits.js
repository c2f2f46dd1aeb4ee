// What a person can do to the stretches. Each edit is one step of undo, and returns what to tell them.

const SHORTEST_SECONDS = 0.2;
const rounded = (time) => Math.round(time * 1000) / 1000;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : noun.endsWith("h") ? "es" : "s"}`;

function change(chosen, changesOf) {
  const wanted = new Set(chosen);
  commit(work.stretches.map((stretch) => (wanted.has(stretch) ? { ...stretch, ...changesOf(stretch) } : stretch)));
}

function name(chosen, label) {
  if (label && !work.surfaces.includes(label)) work.surfaces.push(label);
  change(chosen, () => ({ label }));
  return `${counted(chosen.length, "stretch")} ${label ? `named ${label}` : "cleared"}.`;
}

/** Names those that have no name. If all have one, it renames those that are named like the selected one. */
function nameGroup(label) {
  if (groupOf(selected()) === LOOSE) return "This stretch is in no group: name it by itself.";
  const members = membersWith(selected());
  const replaced = label && members.some((stretch) => !stretch.label) ? "" : selected().label;
  const kept = members.filter((stretch) => ![replaced, label, ""].includes(stretch.label)).length;
  const said = name(
    members.filter((stretch) => stretch.label === replaced),
    label,
  );
  return kept ? `${said} ${kept} kept another name.` : said;
}

function accept(chosen) {
  const suggested = chosen.filter((stretch) => opinionOf(stretch).suggested);
  work.surfaces = [...new Set([...work.surfaces, ...suggested.map((stretch) => opinionOf(stretch).suggested)])];
  change(suggested, (stretch) => ({ label: opinionOf(stretch).suggested }));
  return `${counted(suggested.length, "suggestion")} accepted.`;
}

/** It is other ground, so it loses a name that it shares with the group. The group stays in view. */
function takeOut(stretch) {
  const members = membersWith(stretch),
    others = members.filter((other) => other !== stretch);
  const shared = others.some((other) => other.label === stretch.label);
  change([stretch], () => ({ group: null, stop: false, label: shared ? "" : stretch.label }));
  if (others.length) select(others[Math.min(members.indexOf(stretch), others.length - 1)]);
  return `Taken out${shared && stretch.label ? ", and its name cleared" : ""}. It is now under “${LOOSE}”.`;
}

function split() {
  const index = selectedIndex(),
    stretch = selected(),
    time = rounded(cursor.time);
  if (Math.min(time - stretch.start, stretch.end - time) < SHORTEST_SECONDS) {
    return "Place the cursor inside the stretch first.";
  }
  commit(work.stretches.toSpliced(index, 1, { ...stretch, end: time }, { ...stretch, start: time }));
  cursor.time = time;
  return `Split at ${clock(time)}.`;
}

/** A boundary is known by the index of the stretch that it starts. */
function isBoundary(index) {
  return index > 0 && work.stretches[index - 1].recording === work.stretches[index]?.recording;
}

/** The selected stretch takes in its neighbour, and that one's name only if it has none. */
function merge(boundary) {
  if (!isBoundary(boundary)) return "The recording ends there.";
  const [left, right] = work.stretches.slice(boundary - 1),
    label = selected().label || left.label || right.label;
  const ground = [selected(), left, right].find((stretch) => !stretch.stop) ?? left;
  commit(work.stretches.toSpliced(boundary - 1, 2, { ...ground, start: left.start, end: right.end, label }));
  return label ? `Merged, as ${label}.` : "Merged.";
}

function withBoundaryAt(boundary, wanted) {
  const [left, right] = work.stretches.slice(boundary - 1);
  const room = Math.min(SHORTEST_SECONDS, right.start - left.start, right.end - right.start);
  const time = rounded(clamp(wanted, left.start + room, right.end - room));
  return work.stretches.toSpliced(boundary - 1, 2, { ...left, end: time }, { ...right, start: time });
}

function moveToCursor(boundary) {
  if (!isBoundary(boundary)) return "The recording ends there.";
  const index = selectedIndex();
  commit(withBoundaryAt(boundary, cursor.time));
  cursor.time = middleOf(work.stretches[index]);
  return `Boundary moved to ${clock(work.stretches[boundary].start)}.`;
}
