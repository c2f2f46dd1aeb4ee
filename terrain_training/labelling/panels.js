// The lists, cards and tables around the timeline.

const [ENOUGH_DRIVES, CARD_COLUMNS] = [5, 120];

const note = (...children) => element("div", { className: "note" }, ...children);
const line = (text, aside) => element("div", { className: "line" }, element("div", {}, text), note(aside));
const swatch = (label) => element("span", { className: "swatch", style: `background: ${colourOf(label)}` });
const labelled = (label) => element("span", { className: "labelled" }, swatch(label), element("bdi", {}, label));
const minutesOf = (stretches) =>
  sum(stretches.map((each) => lengthOf(rangeOf(each)) * recordings[each.recording].hop)) / 60;

/** The first click redraws the page, so the second of a double-click would hit whatever has moved under it. */
function button(properties, action, ...children) {
  const onclick = (event) => {
    event.stopPropagation();
    if (event.detail < 2) act(action);
  };
  return element("button", { ...properties, onclick }, ...children);
}

/** A priority is the list of doubts in one group, the longest first. */
const holdsCursor = (priority) => priority.some((doubt) => stretchAt(doubt) === selected());
const selectPriority = (priority) => select(priority.find(isOpen) ?? priority[0]);

function priorityEntry(priority) {
  const open = priority.filter(isOpen);
  const left = open.length ? `${Math.ceil(sum(open.map((doubt) => doubt.seconds)))} s` : "✓ done";
  const className = `${holdsCursor(priority) ? "selected" : ""} ${open.length ? "" : "done"}`;
  return button(
    { className },
    () => selectPriority(priority),
    line(groupTitle(priority[0].group), left),
    note((open[0] ?? priority[0]).title),
  );
}

function groupEntry(group) {
  const members = membersOf(group);
  const labels = [...new Set(members.map((stretch) => stretch.label))].filter(Boolean);
  const share = (label) => (100 * minutesOf(members.filter((each) => each.label === label))) / minutesOf(members);
  const bar = (label) => element("i", { style: `width: ${share(label)}%; background: ${colourOf(label)}` });
  const title = labels.length ? `${group}: ${labels.map(isolated).join(", ")}` : groupTitle(group);
  return button(
    { className: group === selected().group ? "selected" : "" },
    () => select(members[0]),
    line(title, `${minutesOf(members).toFixed(1)} min`),
    element("div", { className: "shares" }, ...labels.map(bar)),
  );
}

/** Of the pictures of a stretch's ground, the one nearest to `time`. */
function pictureAt({ recording, start, end }, time) {
  const within = recordings[recording].pictures.filter((picture) => picture.time >= start && picture.time < end);
  return least(within, (picture) => Math.abs(picture.time - time));
}

const image = ({ jpeg, time }) =>
  element("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: `The ground at ${clock(time)}` });

function card(stretch) {
  const pictures = new Set([stretch.start, middleOf(stretch), stretch.end].map((time) => pictureAt(stretch, time)));
  const suggested = suggestionFor(stretch);
  const title = stretch.label ? labelled(stretch.label) : note(suggested ? `${isolated(suggested)}?` : "no name");
  return element(
    "div",
    { className: stretch === selected() ? "card selected" : "card", onclick: () => act(() => select(stretch)) },
    element("div", { className: "strip" }, ...[...pictures].filter(Boolean).map(image)),
    spectrogram(rangeOf(stretch), CARD_COLUMNS),
    line(title, `${Math.round(60 * minutesOf([stretch]))} s at ${clock(stretch.start)}`),
    stretch.source && element("div", { className: "carried" }, "by place, not confirmed"),
    note(element("bdi", {}, recordings[stretch.recording].name)),
    stretch.group !== UNGROUPED && button({ title: "Take out of the group" }, () => takeOut(stretch), "×"),
  );
}

function surfaceRow(label, index) {
  const counts = (stretch) => stretch.label === label && (stretch.group !== STOPS || label === "stationary");
  const stretches = work.stretches.filter(counts);
  const drives = new Set(stretches.map((stretch) => recordings[stretch.recording].drive)).size;
  return tableRow([
    note(index < 10 && `${(index + 1) % 10}`),
    labelled(label),
    minutesOf(stretches).toFixed(1),
    element("span", { className: drives < ENOUGH_DRIVES ? "scarce" : "" }, `${drives}`),
    button({}, () => nameStretch(label), "stretch"),
    button({}, () => nameGroup(label), "group"),
    button({ title: "Rename, or merge with another surface" }, () => askToRename(label), "✎"),
  ]);
}

function showStretch() {
  const [stretch, recording] = [selected(), recordings[cursor.recording]];
  const called = isolated(stretch.label || (stretch.group === STOPS ? "a stop" : "no name"));
  byId("stretch-title").textContent = `${clock(stretch.start)} to ${clock(stretch.end)}: ${called}`;
  fill("picture", [pictureAt(stretch, cursor.time)].filter(Boolean).map(image));
  const doubts = draft.doubts.filter((doubt) => stretchAt(doubt) === stretch);
  const remarks = [
    stretch.source && "Carried by place: give it the same name to confirm it.",
    suggestionFor(stretch) && `Suggested: ${isolated(suggestionFor(stretch))}.`,
    ...doubts.filter(isOpen).map((doubt) => doubt.sentence),
  ];
  byId("remarks").textContent = remarks.filter(Boolean).join(" ");
  byId("recording").selectedIndex = stretch.recording;
  byId("path-note").textContent = recording.pathNote;
}

function showHeader() {
  const wanted = work.stretches.filter((stretch) => ![STOPS, BORDERS].includes(stretch.group));
  const named = minutesOf(wanted.filter((stretch) => stretch.label));
  byId("progress").value = named / minutesOf(wanted) || 0;
  byId("named").textContent = `${named.toFixed(1)} of ${minutesOf(wanted).toFixed(1)} min named`;
  byId("unsaved").hidden = !work.unsaved.size;
  byId("no-storage").hidden = !work.storageFailed;
  byId("undo").disabled = !work.done.length;
  byId("redo").disabled = !work.undone.length;
}

function render() {
  const members = membersOf(selected().group);
  byId("group-title").textContent =
    `${groupTitle(selected().group)}: ${counted(members)}, ${minutesOf(members).toFixed(1)} min`;
  fill("cards", members.map(card));
  fill("priorities", draft.priorities.map(priorityEntry));
  fill("groups", groups().map(groupEntry));
  fill("surfaces", work.surfaces.map((label, index) => label && surfaceRow(label, index)));
  fill("names", work.surfaces.map((label) => label && new Option(label)));
  showStretch();
  showHeader();
  drawTimeline();
  drawPath();
}
