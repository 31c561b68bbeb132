"""Chooses each place's main category, and asks the policy what categories mean."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import orjson
import polars as pl

from wherenext.app.importing.cells import each_distinct
from wherenext.recommender.groups import leaf
from wherenext.recommender.policy import Policy

_LIST = pl.List(pl.String)


def with_main_category(rows: pl.DataFrame, policy: Policy, broad: Sequence[str]) -> pl.DataFrame:
    """Where a row has only `categories`, moves the main one to `category`."""
    given = pl.col("category") if "category" in rows.columns else pl.lit(None, pl.String)
    lists = pl.when(given.is_null()).then("categories")
    split = rows.select(each_distinct(lists, partial(_split, policy, broad), _LIST)).to_series()
    return rows.with_columns(
        category=given.fill_null(split.list.first()),
        categories=split.list.last().fill_null(rows["categories"]),
    )


def _split(policy: Policy, broad: Sequence[str], listed: str) -> list[str] | None:
    """The main category, and the others as JSON.

    It is a private one, or else the first. With `broad`, their order means nothing, so one that
    is worth discovering comes first, and of those the one that says the most.
    """

    def rank(category: str) -> tuple:
        kind = policy.kind_of(category)
        telling = kind.recognised and category not in broad
        return kind.private, broad and (telling, not kind.errand, len(kind.labels), category)

    if not (categories := orjson.loads(listed)):
        return None
    # A path stays among the others, so that filters match its parents.
    main = _shortened(policy, max(categories, key=rank))
    return [main, orjson.dumps([other for other in categories if other != main]).decode()]


@lru_cache(maxsize=16_384)
def _shortened(policy: Policy, category: str) -> str:
    """The end of a path, if that alone is understood in the same way."""
    end = leaf(category)
    return end if _meaning(policy, end) == _meaning(policy, category) else category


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
    every = (
        lists.with_row_index().with_columns(pl.concat_list("category", others)).explode("category")
    )
    every = every.with_columns(each_distinct(pl.col("category"), partial(_shortened, policy)))
    counts = (
        every.drop_nulls("category")
        .unique(["index", "category"])
        .group_by("category")
        .agg(pl.sum("len"))
    )
    counts = counts.sort("len", "category", descending=[True, False])
    groups = defaultdict(list)
    for category, count in counts.iter_rows():
        groups[_meaning(policy, category)].append(f"{category[:100]!r} {count:,}")
    for (group, treatment), names in sorted(groups.items(), key=lambda item: item[0][::-1]):
        brief = counts.height > _FEW_CATEGORIES and treatment != "private" and group != "unknown"
        shown = names[: _SHOWN_OF_MANY if brief else _MOST_SHOWN]
        more = [f"and {len(names) - len(shown):,} more"] if shown != names else []
        yield f"  {group} ({treatment}): {', '.join(shown + more)}"
