"""The rules on which places may be shown to whom, and the operator's changes to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from wherenext.recommender import groups
from wherenext.recommender.groups import TREATMENTS, Meaning
from wherenext.recommender.pois import normalize_label

# A place that only check-ins vouch for could be a home, until this many people have been there.
VISITORS_TO_GO_PUBLIC = 3
# The most people who keep coming back to a home, and the most who come at all.
HOUSEHOLD, HOUSEHOLD_AND_GUESTS = 6, 20


class Kind(NamedTuple):
    """How a place is understood, from its categories or else from its name."""

    group: str
    labels: frozenset[str]  # what a filter by category matches
    private: bool
    errand: bool  # listed only when asked for
    discreet: bool  # never named in a reason
    recognised: bool  # by a category, which rules out a home in disguise
    placeholder: bool  # its category says nothing, as "Other" does
    vague: bool  # its category is a catch-all, and its name no help

    @property
    def treatment(self) -> Literal["discover", "errand", "sensitive", "private"]:
        if self.private:
            return "private"
        return "discover" if not self.errand else "sensitive" if self.discreet else "errand"


@dataclass(frozen=True)
class Policy:
    """Categories match as in a filter, so "Office" covers "Corporate Office"."""

    private_categories: tuple[str, ...] = ()  # beside homes
    unlisted_categories: tuple[str, ...] = ()  # beside errands
    category_groups: tuple[tuple[str, str], ...] = ()  # in place of what groups.toml says
    listed_groups: tuple[str, ...] = ()  # errands that this service lists all the same

    def kind_of(
        self, category: str | None, others: Sequence[str] | None = None, name: str | None = None
    ) -> Kind:
        categories = tuple(filter(None, (category, *others) if others else (category,)))
        kind = _kind_of(self, categories, None)
        if name and (kind.vague or kind.placeholder or not categories):
            return _kind_of(self, categories, groups.read_name(name))
        if name and kind.group == "unknown" and (said := groups.read_name(name)).group == "home":
            return _kind_of(self, categories, said)
        if name and kind.group == "shop" and groups.is_big_box(name):
            return _kind_of(self, categories, Meaning("supplies", frozenset(), False))
        return kind

    def is_private(self, category: str | None) -> bool:
        return self.kind_of(category).private


def label_of(category: str) -> str:
    """The spelling by which a category is matched."""
    return groups.normalize(category) or normalize_label(category)


def is_held_back(
    kind: Kind, private: bool | None, provisional: bool, visitors: int, checkins: int
) -> bool:
    """Whether a place could be a home, though no category or flag says so."""
    if kind.recognised or private is not None or visitors > HOUSEHOLD_AND_GUESTS:
        return False
    unvouched = (provisional or kind.placeholder) and visitors < VISITORS_TO_GO_PUBLIC
    repeats_each = 1 if visitors <= HOUSEHOLD else 7
    lived_in = checkins - visitors >= max(3, repeats_each * visitors)
    return unvouched or lived_in or kind.group == "home"


@lru_cache(maxsize=65_536)
def _kind_of(policy: Policy, categories: tuple[str, ...], by_name: Meaning | None) -> Kind:
    meanings = [_meaning(policy, category) for category in categories]
    known = [meaning for meaning in meanings if meaning.group != "unknown"]
    vague = bool(known) and all(
        groups.is_placeholder(category) and not _override(policy, category)
        for category in categories
    )
    is_home = any(meaning.group == "home" for meaning in known)
    group = "home" if is_home else known[0].group if known else "unknown"
    if by_name and by_name.group != "unknown":
        group, vague, meanings = by_name.group, False, [*meanings, by_name]
    labels = frozenset(label for meaning in meanings for label in meaning.labels)

    def named_in(setting: Iterable[str]) -> bool:
        return not labels.isdisjoint(map(label_of, setting))

    private = is_home or named_in(policy.private_categories)
    errand = TREATMENTS[group] != "discover" and group not in policy.listed_groups
    return Kind(
        group,
        labels,
        private,
        errand=errand or named_in(policy.unlisted_categories),
        discreet=private or any(meaning.discreet for meaning in meanings),
        recognised=bool(known) and group != "home",
        placeholder=bool(categories) and not known and all(map(groups.is_placeholder, categories)),
        vague=vague,
    )


def _meaning(policy: Policy, category: str) -> Meaning:
    meaning = groups.read_category(category)
    meaning = meaning._replace(labels=meaning.labels | {label_of(category)})
    if group := _override(policy, category):
        return meaning._replace(group=group, discreet=TREATMENTS[group] in ("sensitive", "home"))
    return meaning


def _override(policy: Policy, category: str) -> str | None:
    """The operator's group for the whole category, or for the end of its path."""
    spellings = label_of(category), label_of(groups.leaf(category))
    return next((to for name, to in policy.category_groups if label_of(name) in spellings), None)
