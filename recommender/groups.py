"""What kind of place a category or a name describes, by the words in groups.toml."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

Treatment = Literal["discover", "errand", "sensitive", "home"]


class Meaning(NamedTuple):
    """A group, the labels that filters match, and whether no reason may name it."""

    group: str
    labels: frozenset[str]
    discreet: bool


class _Entry(NamedTuple):
    phrase: str
    group: str
    role: str
    label: str


_RANKS = {"words": 2, "generic": 1, "endings": 1, "hints": 0}
_UNKNOWN = Meaning("unknown", frozenset(), False)
# Only Latin, Greek, Cyrillic and Arabic marks are optional: in other scripts they change the word.
_FOLD = dict.fromkeys([*range(0x300, 0x370), 0x640, *range(0x64B, 0x656)], "")
_FOLD |= {ord(a): b for a, b in zip("ıłđøæœ’", [*"ildo", "ae", "oe", "'"], strict=True)}
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_WORD = re.compile(r"'s\b|([a-z0-9]+)")
_PLURAL = re.compile(r"(?:(?<=ch|sh|ss)|(?<=x)|(?<=[bpc]us))es$|(?<=..[^su])(?<!^new)s$")
# Thai, kana, Han and Hangul run words together, so their phrases match character by character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(f"[{_UNSPACED}]|[^ {_UNSPACED}]+")
_LIST, _PATH = re.compile("[,;|\n、，；]"), re.compile("[>:=›»→＞：]")
_SERIES = re.compile(r", (\w+), and ")
_ASIDE = re.compile(r"[(（][^()（）]*[)）]")
_QUALIFIER = re.compile(r"[(（,@|]| [-–—] | at ")


@lru_cache(maxsize=65536)
def _singular(word: str) -> str:
    word = _PLURAL.sub("", word)
    # "Bakeries" and "movies" look alike, so -ie and -y share a spelling.
    return word[:-2] + "y" if len(word) > 3 and word.endswith("ie") else word


def normalize(text: str) -> str:
    """The words of a text without case, accents, punctuation or English plurals."""
    if text.isascii():
        words = filter(None, _WORD.findall(_CAMEL.sub(" ", text).lower()))
        return " ".join(map(_singular, words))
    text = _CAMEL.sub(" ", unicodedata.normalize("NFKD", text).translate(_FOLD))
    text = re.sub(r"'s\b", " ", unicodedata.normalize("NFKD", text.casefold()).translate(_FOLD))
    text = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text)
    return " ".join(map(_singular, unicodedata.normalize("NFC", text).split()))


def _phrases(text: str) -> list[str]:
    return [phrase.strip() for phrase in re.split("[,\n]", text) if phrase.strip()]


def _tokens(text: str) -> tuple[str, ...]:
    words = text.split() if text.isascii() else _TOKEN.findall(text)
    return tuple([word for word in words if word not in _SKIPPED])


def _entries() -> dict[tuple[str, ...], _Entry]:
    entries = {}
    for group, table in _TABLE["groups"].items():
        lists = [(role, group, table.get(role, "")) for role in _RANKS]
        lists += [("words", normalize(k), text) for k, text in table.get("kinds", {}).items()]
        for role, label, text in lists:
            for raw in _phrases(text):
                phrase = normalize(raw)
                key = "-" * raw.startswith("-") + phrase + "-" * raw.endswith("-")
                entries[_tokens(key)] = _Entry(phrase, group, role, label)
    return entries


_TABLE = tomllib.loads(Path(__file__).with_name("groups.toml").read_text(encoding="utf-8"))
TREATMENTS: dict[str, Treatment] = {g: t["treatment"] for g, t in _TABLE["groups"].items()}
GROUPS = tuple(TREATMENTS)
_SETS = {key: {normalize(p) for p in _phrases(text)} for key, text in _TABLE["lists"].items()}
_FAMILIES = {key: set(map(normalize, _phrases(text))) for key, text in _TABLE["families"].items()}
_SKIPPED = _SETS["fillers"] | _SETS["links"]
_ENTRIES = _entries()
_STARTS = {key[:n] for key in _ENTRIES for n in range(1, len(key) + 1)}
_QUIET = {group for group, treatment in TREATMENTS.items() if treatment in ("sensitive", "home")}
_DISCREET = re.compile("|".join(rf"\b{w}\b" if w.isascii() else w for w in _SETS["discreet"]))
_TELLING = _SETS["discreet"] | {
    entry.phrase
    for entry in _ENTRIES.values()
    if TREATMENTS[entry.group] == "sensitive" and entry.role == "words"
}.difference(_SETS["unsafe_in_names"])
_PATTERN = re.compile("|".join(f"(?P<{g}>{p})" for g, p in _TABLE["names"].items()), re.X | re.I)


@lru_cache(maxsize=65536)
def _lookup(word: str) -> _Entry | None:
    """The entry for a word, or else for the longest listed end or start of it."""
    sizes = range(min(len(word), 20), 2, -1)
    keys = [f"-{word[-n:]}" for n in sizes] + [f"{word[:n]}-" for n in sizes]
    found = [_ENTRIES[key,] for key in keys if (key,) in _ENTRIES]
    # "Wohn|gebäude" is a home, just as "residential building" is.
    return _ENTRIES.get((word,)) or max(found, key=lambda e: _RANKS[e.role], default=None)


def _matches(tokens: tuple[str, ...]) -> list[tuple[int, _Entry]]:
    """Each listed phrase that is not inside a longer one, after the index where it ends."""
    found, reach = [], 0
    for start, word in enumerate(tokens):
        end, entry, stop = start + 1, _lookup(word), start + 2
        while stop <= len(tokens) and tokens[start:stop] in _STARTS:
            if longer := _ENTRIES.get(tokens[start:stop]):
                end, entry = stop, longer
            stop += 1
        if entry and end > reach and (entry.role != "endings" or end == len(tokens)):
            found.append((end, entry))
            reach = end
    return found


def _ranked(segment: str) -> list[_Entry]:
    """The entries in a normalised segment, its head first."""
    words = segment.split()
    link = next((i for i, word in enumerate(words) if word in _SETS["links"]), 0)
    before = len(_tokens(" ".join(words[:link])))
    found = _matches(_tokens(segment))
    found.sort(key=lambda m: (_RANKS[m[1].role], m[0] <= before, m[0]), reverse=True)
    return [entry for _, entry in found]


def leaf(category: str) -> str:
    """The last segment of a category path, as it was spelled."""
    segments = [segment.strip(" \t\n[]\"'") for segment in _PATH.split(category)]
    return next(filter(None, reversed(segments)), "")


def is_placeholder(category: str | None) -> bool:
    """Whether a category says too little about a place to be trusted over its name."""
    parts = [normalize(part) for part in _LIST.split(category or "")]
    return all(not p or p in _SETS["placeholders"] or p in _SETS["catch_alls"] for p in parts)


def _read_path(path: str) -> Meaning:
    whole, last = normalize(path), normalize(leaf(path))
    if not whole or whole in _SETS["placeholders"]:
        return _UNKNOWN
    segments = [normalize(segment) for segment in _PATH.split(path)]
    # The words outside brackets come first: "Home (private)" is a kind of home.
    readings = [whole] if _tokens(whole) in _ENTRIES else []
    readings = readings or [normalize(leaf(_ASIDE.sub(" ", path))), *reversed(segments)]
    ranked = [entries for entries in map(_ranked, readings) if entries]
    found = [entry for entries in ranked for entry in entries]
    firm = (e for e, *_ in ranked if e.role != "hints" or e.group == "home")
    head = next(firm, found[0] if found else _Entry("", "unknown", "", ""))
    quiet = [e for e in found if TREATMENTS[e.group] == "sensitive" and e.role == "words"]
    if quiet and TREATMENTS[head.group] == "errand":
        head = quiet[0]
    labels = {whole, *segments}
    labels.update(x for e in found if e.group == head.group for x in (e.phrase, e.label))
    # Every kind of restaurant is one, while a bakery is no café.
    labels |= {head.group} & {"restaurant"}
    words = last.split()
    if head.phrase and last.endswith(" " + head.phrase):
        labels.update(" ".join(words[-n:]) for n in range(len(head.phrase.split()), 5))
        modifier = last.removesuffix(" " + head.phrase)
        # "Thai" finds a Thai restaurant, but "Hotel" does not find a hotel bar.
        if _ENTRIES.get(_tokens(modifier), head).group == head.group:
            labels.add(modifier)
    discreet = head.group in _QUIET or bool(quiet or _DISCREET.search(whole))
    return Meaning(head.group, frozenset(labels - {""}), discreet)


@lru_cache(maxsize=16384)
def read_category(category: str) -> Meaning:
    """What a category means. Of several, a home wins, or else the first that is known."""
    text = _SERIES.sub(r" \1 and ", category)
    parts = [text] if _tokens(normalize(text)) in _ENTRIES else _LIST.split(text)
    meanings = [_read_path(part) for part in parts]
    best = max(meanings, key=lambda m: (m.group == "home", m.group != "unknown", bool(m.labels)))
    labels = frozenset(x for m in meanings for x in m.labels)
    labels |= {normalize(category)} if labels else set()
    return best._replace(labels=labels, discreet=any(m.discreet for m in meanings))


@lru_cache(maxsize=16384)
def facets(labels: frozenset[str]) -> frozenset[str]:
    """What a place is like within its group: its other labels, and their families."""
    families = {f"family {name}" for name, kin in _FAMILIES.items() if not kin.isdisjoint(labels)}
    return labels.difference(GROUPS) | families


def is_big_box(name: str) -> bool:
    words = normalize(name[:40]).split()
    return any(" ".join(words[:size]) in _SETS["big_boxes"] for size in (1, 2))


def hints_at_sensitive(text: str) -> bool:
    """Whether a name or tag has a telling word. It errs towards yes, which only costs a reason."""
    words = _WORD.findall(text.lower()) if text.isascii() else normalize(text).split()
    return not _TELLING.isdisjoint(words)


def read_name(name: str) -> Meaning:
    """What a place's name suggests, which is "unknown" unless it is fairly plain."""
    text = normalize(_QUALIFIER.split(name, 1)[0])
    tokens = _tokens(text)
    head, eatery = None, False
    for end, entry in _matches(tokens):
        listed = TREATMENTS[entry.group] == "discover"
        if entry.phrase in _SETS["unsafe_in_names"] or _RANKS[entry.role] < 2 - listed:
            continue
        # Bars and restaurants borrow other places' words: "Pizza Hospital", "Church St Tavern".
        if entry.group in ("restaurant", "cafe", "nightlife") and entry.role != "endings":
            head, eatery = entry, True
        elif eatery or (head and head.group == "culture" and " of " in text):
            continue
        elif end == len(tokens) or entry.phrase in _SETS["plain_in_names"]:
            head = entry
    shape = None if eatery else _PATTERN.match(name.strip()[:200])
    if shape and (head is None or shape.lastgroup in ("home", "transit", "lodging")):
        head = _Entry(str(shape.lastgroup), str(shape.lastgroup), "", str(shape.lastgroup))
    if head is None:
        return _UNKNOWN
    discreet = head.group in _QUIET or bool(_DISCREET.search(text))
    labels = frozenset((head.phrase, head.label))
    return Meaning(head.group, labels, discreet)
