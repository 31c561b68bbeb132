// Why a place is or is not listed, in words.

const VISIBILITIES = {
  private: ["bad", "Private", "Only people who have been there are shown it."],
  held_back: ["warm", "Held back", "It could be a home, so only people who have been there are shown it."],
  hidden: ["bad", "Hidden", "It is in no list."],
  closed: ["bad", "Closed for good", "It is in no list."],
};
const UNLISTED = {
  errand: "People go there because they must. It is listed when its category or group is asked for.",
  vague: "Its category and name say too little. It is listed when its category or group is asked for.",
  nameless: "It has no name to find it by.",
  dead: "People have stopped going there. A new check-in brings it back.",
};

/** Gives `[tone, label, why]`. */
export function listingOf({ visibility, unlisted, ends_at: end }) {
  if (!visibility) return ["bad", "Not in the catalogue", "It was deleted, or never there."];
  if (visibility !== "public") return VISIBILITIES[visibility];
  if (end && new Date(end) <= Date.now()) return ["bad", "Ended", "It is in no list."];
  return unlisted ? ["warm", `Unlisted: ${unlisted}`, UNLISTED[unlisted]] : ["good", "Listed", "Anyone may be shown it."];
}
