"""Times each feature as a whole call, beside the faster of PyTorch and CuPy in this process.

Without a GPU, the peers are NumPy, boost-histogram with threads, and fast-histogram. The programs
come from the folder PRIMD_BIN.
"""

import argparse
import json
import os
import random
import re
import statistics
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import grid
from analysis_cases import ANALYSIS_CASES
from analysis_floors import ANALYSIS_FLOORS
from cases import CASES
from daemon_process import daemon
from dask_floors import DASK_FLOORS
from floors import FLOORS, GPU_FLOORS, Setup
from peers import Peer, peers_on
from state_floors import STATE_FLOORS
from table_calls import TABLE_CALLS
from table_floors import TABLE_FLOORS
from tensor_floors import TENSOR_FLOORS
from timing import Cell

import primd

_PROGRAMS = Path(os.environ["PRIMD_BIN"])
_CASES = CASES + ANALYSIS_CASES
# Of our speed over the peer's, by transport and by the size's logarithm.
_LEAST_MEAN = {"local": {12: 0.7, 20: 1, 27: 3}, "grpc": {27: 0.7}}
_LEAST_OF_EACH = {"local": {20: 0.4, 27: 0.85}, "grpc": {}}
# On the CPU device, these cells alone have a floor.
_CPU_FLOORS = re.compile(
    r"(histogram/(100-bins|weights|two-axes|log-edges|bincount-bytes)|scan/plain|copy/lookup)/2\^24"
)
_LEAST_CPU_SPEED = 1.3
_SIZES = {"cuda": [12, 20, 27], "cpu": [12, 20, 24]}
# Which of Python's cells lends its peer to one of another interface.
_COUNTERPARTS = {
    "c++/scan": "scan/plain",
    "c++/histogram": "histogram/100-bins",
    "primctl/histogram": "histogram/automatic-range",
}


@contextmanager
def connected(transport: str, address: str, peers: Sequence[Peer]) -> Iterator[Setup]:
    local = transport == "local"
    with primd.connect(address, "", tls=False, local=local) as gpu:
        with primd.executions() as executions:
            gpu.cumsum([1])
        if executions[0].transport != transport:
            sys.exit(f"calls do not take the transport {transport}")
        yield Setup(gpu, local, _PROGRAMS, peers)


def all_cells(address: str, peers: Sequence[Peer], options: argparse.Namespace) -> Iterator[Cell]:
    with ExitStack() as stack:
        setups = [stack.enter_context(connected(t, address, peers)) for t in options.transports]
        grids = {log2: grid_of(setups, log2, options) for log2 in options.sizes}
        for index, (transport, setup) in enumerate(zip(options.transports, setups, strict=True)):
            cells = [
                cell
                for log2, each in grids.items()
                for cell in cells_of_size(setup, each[index], log2, transport, options)
            ]
            for cell in [*cells, *floor_cells(setup, options)]:
                met = meets_cpu_floor(cell) if options.device == "cpu" else cell.floor_met
                yield replace(cell, name=f"{transport}/{cell.name}", floor_met=met)


def floor_cells(setup: Setup, options: argparse.Namespace) -> Iterator[Cell]:
    on_gpu = GPU_FLOORS | ANALYSIS_FLOORS | TENSOR_FLOORS
    floors = FLOORS if options.device == "cpu" else FLOORS | on_gpu
    floors = floors | DASK_FLOORS | TABLE_FLOORS | TABLE_CALLS | STATE_FLOORS
    for name, measure in floors.items():
        try:
            if options.seed is None and options.wants(name):
                yield from measure(setup)
        except ModuleNotFoundError as error:
            print(f"{name} is not measured: {error}")


def meets_cpu_floor(cell: Cell) -> bool:
    return not _CPU_FLOORS.fullmatch(cell.name) or (cell.speed or 0) >= _LEAST_CPU_SPEED


def grid_of(setups: Sequence[Setup], log2: int, options: argparse.Namespace) -> list[list[Cell]]:
    size = 1 << log2
    if options.seed is not None:
        size = round(size * random.Random(options.seed + log2).uniform(0.7, 1.4))
    if cases := [case for case in _CASES if options.wants(f"{case.name}/2^{log2}")]:
        return grid.measure([setup.gpu for setup in setups], setups[0].peers, cases, size)
    return [[] for _ in setups]


def cells_of_size(
    setup: Setup, timed: Sequence[Cell], log2: int, transport: str, options: argparse.Namespace
) -> list[Cell]:
    """Those of the grid with their floors, their mean, and those of C++ and primctl."""
    label = f"2^{log2}"
    least, least_mean = (each[transport].get(log2, 0) for each in (_LEAST_OF_EACH, _LEAST_MEAN))
    cells = [
        replace(cell, name=f"{cell.name}/{label}", floor_met=(cell.speed or least) >= least)
        for cell in timed
    ]
    speeds = [cell.speed for cell in cells if cell.speed]
    if len(speeds) == len(_CASES):
        mean = statistics.geometric_mean(speeds)
        cells.append(Cell(f"geometric-mean/{label}", mean, None, None, "x", mean >= least_mean))
    if options.seed is None and log2 in _SIZES["cuda"]:
        cells += of_other_interfaces(setup, log2, {cell.name: cell.peer for cell in cells}, options)
    return cells


def of_other_interfaces(
    setup: Setup, log2: int, peers: dict[str, float | None], options: argparse.Namespace
) -> Iterator[Cell]:
    for interface, counterpart in _COUNTERPARTS.items():
        if not options.wants(name := f"{interface}/2^{log2}"):
            continue
        if interface.startswith("primctl"):
            time = grid.through_primctl(setup.gpu, setup.primctl, 1 << log2)
        else:
            time = setup.cpp_cells(name)[name].ours
        yield Cell(name, time, peers.get(f"{counterpart}/2^{log2}"), None, "us")


def show(cells: Sequence[Cell]) -> None:
    """The worst first, and those without a peer last."""
    row = "{:<48} {:>11} {:>11} {:>9} {:<5} {:>7}  {}".format
    print(row("cell", "ours", "peer", "limit", "unit", "speed", "floor"))
    for cell in sorted(cells, key=lambda cell: cell.speed or float("inf")):
        figures = (f"{x:.2f}" if x else "-" for x in (cell.ours, cell.peer, cell.limit))
        speed = f"{cell.speed:.2f}x" if cell.speed else "-"
        print(row(cell.name, *figures, cell.unit, speed, "met" if cell.floor_met else "MISSED"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench calls", description=__doc__)
    add = parser.add_argument
    add("--device", default="auto", help="cuda:N or cpu (default: as the daemon chooses)")
    add("--sizes", type=int, nargs="+", choices=(12, 20, 24, 27), help="as log2")
    add("--transports", nargs="+", default=[*_LEAST_MEAN], choices=_LEAST_MEAN)
    add("--seed", type=int, help="take random sizes near those")
    add("--filter", action="append", metavar="TEXT", help="run the cells whose names contain this")
    add("--json", type=Path, metavar="FILE", help="also write the cells to FILE")
    options = parser.parse_args()
    options.wants = lambda name: any(text in name for text in options.filter or [""])
    return options


def main() -> None:
    options = parse_arguments()
    with (
        daemon(_PROGRAMS, options.device) as (address, _),
        primd.connect(address, "", tls=False) as gpu,
    ):
        info = gpu.info()
        options.device = info.devices[0].id
        options.sizes = options.sizes or _SIZES[options.device.partition(":")[0]]
        if not (peers := peers_on(options.device)):
            sys.exit("no peer is installed; set PRIMD_PYTHON to a Python with CuPy or PyTorch")
        print(f"{info.devices[0].name}, commit {info.commit}, beside", *(p.name for p in peers))
        cells = list(all_cells(address, peers, options))
    show(cells)
    if options.json:
        report = {"device": info.devices[0].name, "commit": info.commit}
        options.json.write_text(json.dumps(report | {"cells": list(map(asdict, cells))}, indent=1))


main()
