"""Chooses each place's main category, and asks the policy what categories mean."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial

import orjson
import polars as pl

from wherenext.app.importing.cells import each_distinct
from wherenext.recommender.groups import leaf
from wherenext.recommender.policy import Policy

_LIST = pl.List(pl.String)


def with_main_category(rows: pl.DataFrame, policy: Policy, roots: Collection[str]) -> pl.DataFrame:
    """Where a row has only `categories`, moves the main one to `category`."""
    given = pl.col("category") if "category" in rows.columns else pl.lit(None, pl.String)
    lists = pl.when(given.is_null()).then("categories")
    split = rows.select(each_distinct(lists, partial(_split, policy, roots), _LIST)).to_series()
    return rows.with_columns(
        category=given.fill_null(split.list.first()),
        categories=split.list.last().fill_null(rows["categories"]),
    )


def _split(policy: Policy, roots: Collection[str], listed: str) -> list[str] | None:
    """The first category, unless a later one is private; and the others as JSON.

    A source with `roots` lists them among the rest in no order, so the most telling one is taken.
    """

    def rank(category: str) -> tuple[bool, ...]:
        kind, specific = policy.kind_of(category), category not in roots
        telling = (specific and kind.recognised, not kind.errand, specific) if roots else ()
        return kind.private, *telling

    if not (categories := orjson.loads(listed)):
        return None
    main = max(categories, key=rank)
    # A path stays among the others, so that filters match its parents.
    if (end := leaf(main)) != main and _meaning(policy, end) == _meaning(policy, main):
        main = end
    return [main, orjson.dumps([other for other in categories if other != main]).decode()]


def _meaning(policy: Policy, category: str) -> tuple[str, str]:
    kind = policy.kind_of(category)
    return kind.group, kind.treatment


def has_private_category(policy: Policy) -> pl.Expr:
    def any_private(listed: str) -> bool:
        return any(map(policy.is_private, orjson.loads(listed)))

    main = each_distinct(pl.col("category"), policy.is_private, pl.Boolean)
    return (main | each_distinct(pl.col("categories"), any_private, pl.Boolean)).fill_null(False)


_FEW_CATEGORIES, _SHOWN_OF_MANY, _MOST_SHOWN = 60, 4, 500


def describe_categories(places: pl.DataFrame, policy: Policy) -> Iterator[str]:
    """A line for each group, with its commonest categories. Private and unknown ones show more."""
    lists = places.group_by("category", "categories").len()
    others = pl.col("categories").str.json_decode(_LIST).fill_null([])
    every = lists.select(pl.concat_list("category", others), "len").explode("category").drop_nulls()
    counts = every.group_by("category").sum().sort("len", "category", descending=[True, False])
    groups = defaultdict(list)
    for category, count in counts.iter_rows():
        groups[_meaning(policy, category)].append(f"{category[:100]!r} {count:,}")
    for (group, treatment), names in sorted(groups.items(), key=lambda item: item[0][::-1]):
        brief = counts.height > _FEW_CATEGORIES and treatment != "private" and group != "unknown"
        shown = names[: _SHOWN_OF_MANY if brief else _MOST_SHOWN]
        more = [f"and {len(names) - len(shown):,} more"] if shown != names else []
        yield f"  {group} ({treatment}): {', '.join(shown + more)}"
