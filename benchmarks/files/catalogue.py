"""Writes made-up places in Overture's schema: python -m benchmarks.files.catalogue FILE.

A name that ends in .parquet gives GeoParquet's layout, and any other a GeoJSON sequence.
"""

from pathlib import Path

import numpy as np
import polars as pl
import shapely
import typer

from benchmarks.files.generate import CATEGORIES, long_tail

STYLES = 85  # times the kinds: about as many categories as Overture has


def write_catalogue(path: Path, places: int = 1_000_000, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    kinds = [kind.lower().replace(" ", "_") for kind in CATEGORIES if "(" not in kind]
    names = pl.Series(f"style{style}_{kind}" for style in range(STYLES) for kind in kinds)
    main, second, third = (long_tail(rng, len(names), places) for _ in range(3))
    lon, lat = rng.uniform((-5, 50), (1, 57), (places, 2)).T
    raw = pl.DataFrame(
        {
            "id": [rng.bytes(18).hex() for _ in range(places)],
            "main": names[main],
            "kind": pl.Series(kinds)[main % len(kinds)],
            # Related categories go together, so each has a few usual companions.
            "second": names[(main + second % 12 + 1) % len(names)],
            "third": names[(main + third % 5 + 13) % len(names)],
            "luck": rng.random(places),
            "lon": lon,
            "lat": lat,
        }
    ).with_row_index("n")
    luck, name = pl.col("luck"), pl.format("The {} of number {}", "kind", "n")
    others = pl.concat_list("second", "third").list.head((luck * 3).cast(pl.Int8))
    properties = {
        "version": pl.lit(1),
        "sources": pl.concat_list(
            pl.struct(dataset=pl.lit("meta"), record_id="id", confidence=luck)
        ),
        "names": pl.struct(primary=name),
        "categories": pl.struct(primary="main", alternate=others),
        "basic_category": pl.col("kind"),
        "taxonomy": pl.struct(
            primary="main", hierarchy=pl.concat_list("kind", "main"), alternates=others
        ),
        "confidence": luck,
        "websites": pl.concat_list(pl.format("https://example.com/{}", "n")),
        "brand": pl.when(luck < 0.1).then(
            pl.struct(names=pl.struct(primary=pl.format("Chain {}", pl.col("n") % 3000)))
        ),
        "addresses": pl.concat_list(
            pl.struct(freeform=pl.format("{} High Street", "n"), country=pl.lit("GB"))
        ),
        "operating_status": pl.when(luck < 0.98)
        .then(pl.lit("open"))
        .otherwise(pl.lit("permanently_closed")),
    }
    if path.suffix == ".parquet":
        wkb = pl.Series(shapely.to_wkb(shapely.points(lon, lat)).tolist())
        raw.select("id", geometry=wkb, **properties).write_parquet(path)
    else:
        point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat"))
        raw.select(
            "id", type=pl.lit("Feature"), geometry=point, properties=pl.struct(**properties)
        ).write_ndjson(path)


if __name__ == "__main__":
    typer.run(write_catalogue)
