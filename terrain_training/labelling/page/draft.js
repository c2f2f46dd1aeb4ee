// What `terrain label` found, which never changes. Times are seconds from a recording's start, as in labels.csv.
// Pictures are drawn along ticks instead, so that a silence in the recording takes no room.

const draft = JSON.parse(document.getElementById("draft").textContent);
const recordings = draft.recordings;

/** The last index whose value is at most `wanted`, or 0. */
function lastAtMost(items, wanted, valueOf = (item) => item) {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    [low, high] = valueOf(items[middle]) <= wanted ? [middle, high] : [low, middle - 1];
  }
  return low;
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const tickCount = (recording) => recording.times.length - 1;
const middleOf = (stretch) => (stretch.start + stretch.end) / 2;

function tickAt(recording, time) {
  const { times } = recording,
    tick = Math.min(lastAtMost(times, time), times.length - 2);
  return tick + (time - times[tick]) / (times[tick + 1] - times[tick] || 1);
}

function timeAt(recording, tick) {
  const { times } = recording,
    whole = clamp(Math.floor(tick), 0, times.length - 2);
  return times[whole] + clamp(tick - whole, 0, 1) * (times[whole + 1] - times[whole]);
}

function minutesOf(stretch) {
  const recording = recordings[stretch.recording];
  return ((tickAt(recording, stretch.end) - tickAt(recording, stretch.start)) * recording.tickSeconds) / 60;
}

/** The model's opinion of the ground in the middle of a stretch, however that has been cut since. */
function opinionOf(stretch) {
  const { opinions } = recordings[stretch.recording];
  return opinions[lastAtMost(opinions, middleOf(stretch), (opinion) => opinion.start)];
}

/** Of the pictures that show a stretch's ground, the one nearest to `time`. The camera looks a little ahead. */
function pictureWithin({ recording, start, end }, time) {
  const [first, last] = [start, end].map((edge) => edge - 1.5 * draft.cameraAhead);
  const showing = recordings[recording].pictures.filter((picture) => picture.time >= first && picture.time < last);
  return showing.sort((one, other) => Math.abs(one.time - time) - Math.abs(other.time - time))[0];
}

/** A stretch that was split off has none from just before it, and takes the first from within. */
const pictureBefore = (stretch) => pictureWithin(stretch, stretch.start - draft.cameraAhead);

function clock(seconds) {
  const whole = Math.floor(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}
