"""The operator's rules on which places may be shown to whom."""

from dataclasses import dataclass

HOME_CATEGORIES = (
    "Home (private)",
    "Home",
    "Private home",
    "Private residence",
    "Residence",
    "Residential Building",
    "Residential Building (Apartment / Condo)",
    "Apartment or Condo",
)
# A provisional place could be someone's home, until this many people have been there.
VISITORS_TO_GO_PUBLIC = 3


@dataclass(frozen=True)
class Policy:
    """Categories match in any letter case."""

    # Reach only the people who have visited them.
    private_categories: tuple[str, ...] = HOME_CATEGORIES
    # Left out unless asked for by name, or already visited.
    unlisted_categories: tuple[str, ...] = ()
