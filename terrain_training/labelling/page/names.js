// Surfaces' names and colours, as terrain_classifier/labels.py and colours.py make them. A test compares the two.

const SIGNS = {
  le: /<=|≤/g,
  ge: />=|≥/g,
  lt: /<(?!-)/g,
  gt: /(?<![-=])>/g,
  plus: /\+/g,
  minus: /(?<![^\s_([])[-–](?=\.?\p{Nd})|−/gu,
};
const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu;

/** "Wet Floor" gives "wet_floor". The result can be neither markup nor a spreadsheet's formula. */
function normalise(typed) {
  let text = typed.normalize("NFKC").toLowerCase().normalize("NFKC");
  if (!text.match(WORD)) return "";
  text = text.replaceAll("\u0e4d\u0e32", "\u0e33").replaceAll("\u0ecd\u0eb2", "\u0eb3");
  for (const [word, sign] of Object.entries(SIGNS)) text = text.replace(sign, ` ${word} `);
  return text.match(WORD).join("_");
}

const colours = new Map(Object.entries(draft.colours));

/** A new name is grey for the moment that its colour takes to compute. */
function colourOf(label) {
  if (!colours.has(label)) {
    colours.set(label, "#999999");
    drawnColour(label).then((colour) => {
      colours.set(label, colour);
      render();
    });
  }
  return colours.get(label);
}

const lightness = ([red, green, blue]) => 0.3 * red + 0.6 * green + 0.1 * blue;

async function drawnColour(label) {
  for (let attempt = 0; ; attempt++) {
    const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`surface ${attempt}-${label}`));
    const rgb = [...new Uint8Array(digest, 0, 3)];
    if (Math.max(...rgb) - Math.min(...rgb) >= 80 && lightness(rgb) >= 55 && lightness(rgb) <= 200) {
      return `#${rgb.map((part) => part.toString(16).padStart(2, "0")).join("")}`;
    }
  }
}

function inkOn(colour) {
  return lightness(colour.match(/\w\w/g).map((part) => parseInt(part, 16))) > 140 ? "#1c2430" : "white";
}
