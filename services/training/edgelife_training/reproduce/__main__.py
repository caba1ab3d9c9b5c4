"""`python -m edgelife_training.reproduce DATA`."""

import argparse
from importlib import import_module
from pathlib import Path

from edgelife.errors import UserError
from edgelife_training.reproduce.page import put_table
from edgelife_training.reproduce.trials import Bench

PARTS = ("auto", "defaults", "turning", "milling")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure every figure in the accuracy page.")
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", choices=PARTS, action="append", help="repeatable")
    parser.add_argument("--jobs", type=int, default=-1, help="cores to use; all by default")
    parser.add_argument("--cache", type=Path, default=Path("build/reproduce"))
    parser.add_argument("--page", type=Path, default=Path("docs/accuracy.md"))
    options = parser.parse_args()
    bench = Bench(options.data, options.cache, options.jobs)
    try:
        for part in options.only or PARTS:
            page = (
                options.page.with_name("auto.md") if part in ("auto", "defaults") else options.page
            )
            for name, table in import_module(f"{__package__}.{part}").tables(bench):
                put_table(page, name, table)
    except UserError as mistake:
        parser.error(str(mistake))


if __name__ == "__main__":
    main()
