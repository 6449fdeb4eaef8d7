"""Rerun the studies: python -m benchmarks.studies [A B C D E] [--tissue BreastTissue.xls]"""

import argparse
import sys
import time
from functools import partial

import farm
from benchmarks.studies import a_ljubljana, b_tissue, c_selection, d_prognosis, e_evolved


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.studies", description=__doc__)
    parser.add_argument("letters", nargs="*", type=str.upper, help="default: all five")
    parser.add_argument("--tissue", metavar="FILE", help="UCI's Breast Tissue workbook, for B")
    parser.add_argument("--plot", metavar="FILE", help="where B draws its pairs of features")
    given = parser.parse_args()
    studies = {
        "A": a_ljubljana.main,
        "B": partial(b_tissue.main, given.tissue, given.plot),
        "C": c_selection.main,
        "D": d_prognosis.main,
        "E": e_evolved.main,
    }
    if set(given.letters) - set(studies):
        parser.error(f"the studies are {', '.join(studies)}")
    for letter in given.letters or studies:
        print(f"\n==== Study {letter} ====", flush=True)
        if letter == "B" and not given.tissue:
            print("Skipped: give your copy of the Breast Tissue workbook with --tissue FILE.")
            continue
        start = time.perf_counter()
        studies[letter]()
        print(f"\nStudy {letter} took {time.perf_counter() - start:.0f} s.", flush=True)


if __name__ == "__main__":
    try:
        main()
    except farm.FarmError as error:
        sys.exit(f"Error: {error}")
