// The lists, cards and tables around the timeline. Names reach the page only as text, never as markup.

const ENOUGH_DRIVES = 5;
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const clipped = (text, more = "") => element("div", { className: `clipped ${more}`, title: text }, text);
const line = (text, note) => element("div", { className: "line" }, text, element("span", { className: "note" }, note));
const swatch = (label) => element("span", { className: "swatch", style: `background: ${colourOf(label)}` });
const labelled = (label) => element("div", { className: "clipped", title: label }, swatch(label), label);
const totalMinutes = (stretches) => sum(stretches.map(minutesOf));
const sizeOf = (stretches) => `${counted(stretches.length, "stretch")}, ${totalMinutes(stretches).toFixed(1)} min`;

function button(properties, action, ...children) {
  const onclick = (event) => {
    event.stopPropagation();
    act(action);
  };
  return element("button", { ...properties, onclick }, ...children);
}

function fill(id, children) {
  const list = byId(id),
    { scrollTop } = list;
  list.replaceChildren(...children);
  list.scrollTop = scrollTop;
  list.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
}

const isAtCursor = ({ recording, time }) => indexAt(recording, time) === selectedIndex();

function showConcerns() {
  byId("concerns-section").hidden = !draft.concerns.length;
  const entry = (concern) =>
    button(
      { className: isAtCursor(concern) ? "selected" : "" },
      () => select(concern, concern.time),
      line(clipped(concern.title), clock(concern.time)),
      clipped(recordings[concern.recording].name, "note"),
    );
  fill("concerns", draft.concerns.map(entry));
}

function showGroups() {
  const entry = (members) => {
    const labels = [...new Set(members.map((stretch) => stretch.label))].filter(Boolean);
    const share = (label) =>
      (100 * totalMinutes(members.filter((each) => each.label === label))) / totalMinutes(members);
    const bars = labels.map((label) =>
      element("i", { style: `width: ${share(label)}%; background: ${colourOf(label)}` }),
    );
    const title = labels.length
      ? `${members[0].group ?? groupOf(members[0])}: ${labels.join(", ")}`
      : groupOf(members[0]);
    return button(
      { className: groupOf(members[0]) === groupOf(selected()) ? "selected" : "" },
      () => select(members[0]),
      line(clipped(title), `${totalMinutes(members).toFixed(1)} min`),
      element("div", { className: "shares" }, ...bars),
    );
  };
  fill("groups", groups().map(entry));
}

const image = (picture) => element("img", { src: `data:image/jpeg;base64,${picture.jpeg}`, alt: "The camera's view" });

function card(stretch) {
  const { suggested } = opinionOf(stretch),
    picture = pictureBefore(stretch);
  const unnamed = clipped(suggested ? `${suggested}?` : "no name", "note");
  return element(
    "div",
    { className: stretch === selected() ? "card selected" : "card", onclick: () => act(() => select(stretch)) },
    picture && image(picture),
    element("canvas"),
    line(
      stretch.label ? labelled(stretch.label) : unnamed,
      `${Math.round(60 * minutesOf(stretch))} s at ${clock(stretch.start)}`,
    ),
    clipped(recordings[stretch.recording].name, "note"),
    groupOf(stretch) !== LOOSE && button({ title: "Take out of the group" }, () => takeOut(stretch), "×"),
  );
}

function showCards() {
  const members = membersWith(selected());
  byId("group-title").textContent = `${groupOf(selected())}: ${sizeOf(members)}`;
  fill("cards", members.map(card));
  const canvases = [...byId("cards").querySelectorAll("canvas")];
  // Only those in sight, since there may be hundreds of stops.
  showCards.watcher?.disconnect();
  showCards.watcher = new IntersectionObserver((sightings) => {
    for (const { target } of sightings.filter((sighting) => sighting.isIntersecting)) {
      const { recording: number, start, end } = members[canvases.indexOf(target)],
        recording = recordings[number];
      const surface = surfaceOf(target),
        range = { first: tickAt(recording, start), last: tickAt(recording, end) };
      drawSpectrogram(surface, recording, range, { top: 0, height: surface.height });
    }
  });
  for (const canvas of canvases) showCards.watcher.observe(canvas);
}

function showStretch() {
  const stretch = selected(),
    { suggested, concern } = opinionOf(stretch);
  const title = `${clock(stretch.start)} to ${clock(stretch.end)}: ${stretch.label || (stretch.stop ? "a stop" : "no name")}`;
  byId("stretch-title").replaceChildren(clipped(title));
  const caption = ({ time }) => `${time <= stretch.start ? "just before" : "on it"}, at ${clock(time)}`;
  const figure = (picture) => element("figure", {}, image(picture), element("figcaption", {}, caption(picture)));
  fill(
    "pictures",
    [...new Set([pictureBefore(stretch), pictureWithin(stretch, cursor.time)])].filter(Boolean).map(figure),
  );
  byId("opinion").hidden = !draft.hasModel;
  byId("opinion").textContent = [suggested && `Suggested: ${suggested}.`, concern].filter(Boolean).join(" ");
  byId("recording").selectedIndex = stretch.recording;
}

/** A name that is no longer used, such as a mistyped one, gives up its key. */
function shownSurfaces() {
  const used = new Set([...draft.surfaces, ...work.stretches.map((stretch) => stretch.label)]);
  return work.surfaces.filter((label) => used.has(label));
}

function showSurfaces() {
  const row = (label, place) => {
    const stretches = work.stretches.filter(
      (stretch) => stretch.label === label && (!stretch.stop || label === "stationary"),
    );
    const drives = new Set(stretches.map((stretch) => recordings[stretch.recording].drive)).size;
    return element(
      "tr",
      {},
      element("td", { className: "note" }, place < 10 && `${(place + 1) % 10}`),
      element("td", {}, labelled(label)),
      element("td", {}, totalMinutes(stretches).toFixed(1)),
      element("td", { className: drives < ENOUGH_DRIVES ? "scarce" : "" }, `${drives}`),
      element(
        "td",
        {},
        button({}, () => name([selected()], label), "stretch"),
      ),
      element(
        "td",
        {},
        button({}, () => nameGroup(label), "group"),
      ),
    );
  };
  fill("surfaces", shownSurfaces().map(row));
  fill(
    "names",
    shownSurfaces().map((value) => element("option", { value })),
  );
}

function showProgress() {
  const moving = work.stretches.filter((stretch) => !stretch.stop),
    minutes = totalMinutes(moving);
  const named = totalMinutes(moving.filter((stretch) => stretch.label));
  byId("progress").value = named / minutes || 0;
  byId("named").textContent = `${named.toFixed(1)} of ${minutes.toFixed(1)} min named`;
}

function render() {
  for (const show of [showConcerns, showGroups, showCards, showStretch, showSurfaces, showProgress, showCommands])
    show();
  for (const draw of [drawOverview, drawTimeline, drawPath]) draw();
}
