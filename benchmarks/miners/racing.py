"""Run one contender in a process of its own, so that its memory and its failures are its own."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import peak_megabytes, timed
from benchmarks.miners.contenders import Run, rule_supports
from benchmarks.miners.workloads import MIN_CONFIDENCE, Workload

NOT_INSTALLED = "not installed"


@dataclass(frozen=True)
class Outcome:
    seconds: float = np.inf
    megabytes: float = np.nan
    found: pd.Series | None = None
    problem: str = ""


def race(contender: Callable[[Workload], Run], work: Workload, patience: float) -> Outcome:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(contender, work, theirs))
    process.start()
    theirs.close()
    try:
        if (prepared := ours.recv()) is not None:
            return Outcome(problem=prepared)
        if not ours.poll(patience):
            return Outcome(problem=f"over {patience:g} s")
        ours.recv()
        return Outcome(*ours.recv())
    except EOFError:
        return Outcome(problem="failed")
    finally:
        process.kill()
        process.join()


def _run(contender: Callable[[Workload], Run], work: Workload, pipe: Connection) -> None:
    sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    try:
        run, read = contender(work)
    except (ImportError, MemoryError) as error:
        return pipe.send(NOT_INSTALLED if isinstance(error, ImportError) else str(error))
    pipe.send(None)
    seconds, result = timed(run)
    megabytes = peak_megabytes()
    pipe.send(None)
    return pipe.send((seconds, megabytes, read(result)))


def race_nuggets(work: Workload) -> Outcome:
    rscript = shutil.which("Rscript")
    if (
        not rscript
        or subprocess.run([rscript, "-e", "library(nuggets)"], capture_output=True).returncode
    ):
        return Outcome(problem=NOT_INSTALLED)
    with TemporaryDirectory() as folder:
        work.data.to_numpy().T.tofile(Path(folder, "degrees.bin"))
        np.savetxt(Path(folder, "groups.txt"), work.groups, "%d")
        numbers = len(work.data), work.support, work.length, MIN_CONFIDENCE
        command = [rscript, Path(__file__).with_name("nuggets.R"), folder, *map(str, numbers)]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            return Outcome(problem="failed")
        rules = pd.read_csv(Path(folder, "rules.csv"))
    sides = (re.findall(r"\d+", text) for text in rules["antecedent"])
    found = rule_supports(sides, (text[2:-1] for text in rules["consequent"]), rules)
    seconds, megabytes = map(float, done.stdout.split())
    return Outcome(seconds, megabytes, found)
