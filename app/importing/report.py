"""How each file was read, and what was stored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from wherenext.app.importing.sniff import Table
from wherenext.recommender.policy import VISITORS_TO_GO_PUBLIC


@dataclass(frozen=True)
class Reading:
    table: Table
    columns: dict[str, list[int]]
    remarks: list[str]
    rows: int

    def lines(self) -> Iterator[str]:
        table = self.table
        layout = f", in the layout {table.layout}" if table.layout else ""
        if not layout and table.first_line > 2:
            layout = f", from {table.reader.unit} {table.first_line} on"
        rows = f"{_some(self.rows, 'row')} of {table.source.name or table.records.noun}"
        yield f"{table.path}: {rows}, read as {table.reader.description}{layout}"
        names = [
            ascii(name)[1:-1] if name and not table.layout else f"column {number}"
            for number, name in enumerate(table.header, 1)
        ]
        used = sorted(self.columns, key=self.columns.__getitem__)
        sources = ((field, _few(names[i] for i in self.columns[field])) for field in used)
        yield "  " + "; ".join(f if f == name else f"{f} from {name}" for f, name in sources)
        if unused := table.unused(self.columns):
            yield "  not used: " + _few(names[i] for i in unused)
        yield from (f"  {remark}" for remark in self.remarks)


@dataclass
class Report:
    readings: list[Reading]
    dry_run: bool = False
    invalid: int = 0
    invalid_rows: Path | None = None
    checkins: int = 0  # newly stored, as are the next three
    users: int = 0
    places: int = 0
    feedback: int = 0
    repeats: int = 0
    recounted: int = 0
    places_changed: int = 0
    kept_private: int = 0
    # In the whole catalogue, afterwards.
    held_back: int = 0
    unplaced: int = 0
    span: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        for reading in self.readings:
            yield from reading.lines()
        if self.categories:
            yield "Places by group and category (only groups to discover are listed unasked):"
            yield from self.categories
        if self.span:
            yield "The check-ins run from {} to {} UTC.".format(*self.span)
        if self.dry_run:
            yield "This was a dry run: nothing was stored."
        else:
            new = {"check-in": self.checkins, "user": self.users, "place": self.places}
            yield "Stored {}, {} and {}.".format(*(_some(n, f"new {x}") for x, n in new.items()))
        for count, what in [
            (self.feedback, "New clicks, likes and other feedback"),
            (self.repeats, "Check-ins that were repeats or already stored"),
            (self.recounted, "Of those, with a new rating or a higher count of visits"),
            (self.places_changed, "Places changed"),
            (self.kept_private, "Places kept private, since only the API makes a place public"),
            (self.unplaced, "Places with no position yet (import one with --pois)"),
            (
                self.held_back,
                "Places held back from strangers since they could be homes (a known category "
                f"releases one, as {VISITORS_TO_GO_PUBLIC} visitors usually do)",
            ),
            (self.invalid, f"Bad rows, written to {self.invalid_rows}"),
        ]:
            if count:
                yield f"{what}: {count:,}"

    def __str__(self) -> str:
        return "\n".join(self.lines())


def _few(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:30]) + (f" and {len(listed) - 30:,} more" if listed[30:] else "")


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
