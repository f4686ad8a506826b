"""Whatever happens to the daemon and its disk, no name has older data in silence.

Each round runs random calls until the daemon is killed, loses its power or is stopped. A model then
says what each name may be found as.
"""

import copy
import itertools
import os
import random
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pytest

import primd

from daemons import PATIENCE
from restarts import Restartable

NAMES = [f"group/{n}" for n in range(6)]
BUSY = "busy"  # An accumulator that another thread fills without a pause.
LARGE = 300_000  # Elements that take several chunks.
ROUNDS = 12
SEEDS = int(os.environ.get("PRIMD_CRASH_SEEDS", "4"))


@dataclass
class Named:
    """Its contents after each change, as (index, value) for each element that is not 0."""

    kind: str
    size: int
    history: list = field(default_factory=lambda: [frozenset()])
    fills: list = field(default_factory=list)
    least: str = "lost"  # The worst that it may be found as, by what the daemon has said of it.

    def change(self, contents):
        self.history.append(frozenset(contents.items()))
        self.least = "behind" if self.least == "saved" else self.least

    @property
    def contents(self):
        return dict(self.history[-1])

    def allows(self, state, contents):
        if state == "sound":
            return contents == self.history[-1]
        if state == "behind":
            return self.least != "saved" and contents in self.history
        return state == "lost" and self.least == "lost"


def open_as(gpu, name, kind):
    return {"table": gpu.open_table, "accumulator": gpu.open_accumulator}.get(kind, gpu.open)(name)


def read(resident):
    values = np.asarray(resident["x"] if isinstance(resident, primd.Table) else resident)
    return frozenset((int(i), int(values[i])) for i in np.flatnonzero(values))


def look(gpu, name):
    """Accepts what is behind, after checking that it cannot be read before that."""
    try:
        resident = gpu.open(name)
    except primd.InvalidTypeError:
        resident = gpu.open_table(name)
    except primd.NotFoundError as error:
        return ("lost" if error.reason == "LOST_ARRAY" else "absent"), None
    try:
        return "sound", read(resident)
    except primd.BehindError:
        resident.accept_checkpoint()
        return "behind", read(resident)


class World:
    """`names` is what was acknowledged, and `unheard` that with the call that got no answer."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names, self.unheard = {}, {}
        self.numbers = itertools.count(1)
        self.seen = Counter()

    def step(self, gpu):
        name, after = self.random.choice(NAMES), copy.deepcopy(self.names)
        steps = [self.make]
        if name in after:
            steps += [self.delete, self.rename, self.ask, self.ask] + [self.write] * 4
        call = self.random.choice(steps)(gpu, name, after)
        self.unheard = after
        call()
        self.names = after

    def make(self, gpu, name, names):
        kind = self.random.choice(["array", "accumulator", "table"])
        made = names[name] = Named(kind, self.random.choice([10, LARGE]))
        if kind == "accumulator":
            return lambda: new_accumulator(gpu, name, made.size)
        values = np.zeros(made.size, int)
        values[0] = values[-1] = next(self.numbers)
        made.history = [read(values)]
        if kind == "table":
            return lambda: gpu.put_table(
                {"zeros": values * 0, "x": values}, name, if_taken="replace"
            )
        return lambda: gpu.put(values, name, if_taken="replace")

    def delete(self, gpu, name, names):
        del names[name]
        return lambda: gpu.delete(name)

    def rename(self, gpu, name, names):
        new = self.random.choice(NAMES)
        named = names[new] = names.pop(name)
        return lambda: open_as(gpu, name, named.kind).publish(new, if_taken="replace")

    def write(self, gpu, name, names):
        named, number = names[name], next(self.numbers)
        if named.kind == "table":
            return lambda: None
        self.names[name].least = "behind" if named.least == "saved" else named.least
        index = self.random.randrange(named.size)
        if named.kind == "array":
            named.change(named.contents | {index: number})
            return lambda: gpu.open(name).__setitem__(index, number)
        named.change(Counter(named.contents) + Counter([index]))
        named.fills.append((number, [index]))
        return lambda: gpu.open_accumulator(name).fill([index], fill_id=("model", number))

    def ask(self, gpu, name, names):
        def note():
            if open_as(gpu, name, names[name].kind).info().save_state == "saved":
                names[name].least = "saved"

        return note

    def check(self, gpu, may_lose_one):
        """Then it takes on what it has found."""
        found = {name: look(gpu, name) for name in NAMES}
        wrong = []
        for name, (state, contents) in found.items():
            self.seen[state] += 1
            options = [world.get(name) for world in (self.names, self.unheard)]
            fitting = [
                o for o in options if (o.allows(state, contents) if o else state == "absent")
            ]
            if not fitting:
                wrong.append((name, state, contents, options))
            elif state in ("sound", "behind"):
                found[name] = self.resume(gpu, name, fitting, contents)
        assert not wrong or (may_lose_one and [each[1] for each in wrong] == ["lost"]), wrong
        absent = sum(state == ("absent", None) for state in found.values())
        assert len(NAMES) - absent >= min(len(self.names), len(self.unheard)), "a rename lost both"

        self.names = {name: each for name, each in found.items() if isinstance(each, Named)}
        for name in (name for name, each in found.items() if each == ("lost", None)):
            if self.random.random() < 0.5:
                gpu.delete(name)
            else:
                gpu.put(np.zeros(3, int), name)
                self.names[name] = Named("array", 3)
        self.unheard = self.names

    def resume(self, gpu, name, fitting, contents):
        info = next(info for info in gpu.arrays(name))
        kind = "table" if info.columns else "accumulator" if info.accumulator else "array"
        named = next(each for each in fitting if (each.kind, each.size) == (kind, info.shape[0]))
        if kind == "accumulator":
            accumulator = gpu.open_accumulator(name)
            for number, samples in named.fills:
                accumulator.fill(samples, fill_id=("model", number))
            contents = read(accumulator)
            assert contents == frozenset(Counter(s[0] for _, s in named.fills).items())
        return Named(kind, named.size, [*named.history, contents], named.fills)


def new_accumulator(gpu, name, bins):
    made = primd.EvenBins(bins, (0, bins))
    return gpu.accumulator(made, dtype=int, name=name, if_taken="replace")


class Filler:
    """Each fill has a sample in the first chunk and the last, so a torn checkpoint shows."""

    def __init__(self):
        self.acknowledged = 0

    def run(self, address):
        with suppress(primd.Error), primd.connect(address, retries=0, timeout=PATIENCE) as gpu:
            accumulator = gpu.open_accumulator(BUSY)
            while self.acknowledged < 100_000:
                self.fill(accumulator, self.acknowledged)
                self.acknowledged += 1

    @staticmethod
    def fill(accumulator, number):
        return accumulator.fill([0, LARGE - 1], fill_id=("filler", number))

    def check(self, gpu, stopped_gracefully):
        state, contents = look(gpu, BUSY)
        assert state != "absent"
        assert state == "sound" or not stopped_gracefully
        if state != "lost":
            count = dict(contents).get(0, 0)
            assert count == dict(contents).get(LARGE - 1, 0) <= self.acknowledged + 1
            assert state == "behind" or count >= self.acknowledged
            accumulator = gpu.open_accumulator(BUSY)
            assert count == 0 or not self.fill(accumulator, count - 1)
            assert self.fill(accumulator, count)
        new_accumulator(gpu, BUSY, LARGE)
        self.acknowledged = 0


def flip_a_byte(server, chance):
    files = [f for folder in ("names", "arrays") for f in server.files(folder) if f.stat().st_size]
    if files:
        file = chance.choice(files)
        contents = bytearray(file.read_bytes())
        contents[chance.choice([chance.randrange(len(contents)), -chance.randint(1, 40)])] ^= 0x10
        file.write_bytes(contents)


def run_until_it_ends(server, world, filler, ending):
    """Returns whether all was saved."""
    chance = world.random
    filling = threading.Thread(target=filler.run, args=[server.address])
    killer = threading.Timer(chance.uniform(0, 0.25), server.daemon.process.kill)
    filling.start()
    if ending == "kill":
        killer.start()
    steps = chance.randrange(5, 60) if ending == "stop" else 1000
    full_from = chance.choice([-1, -1, chance.randrange(30)])
    with suppress(primd.UnavailableError), primd.connect(server.address, retries=0) as gpu:
        for step in range(steps):
            if step == full_from:
                server.trouble("full")
                world.disk_is_full = True
            try:
                world.step(gpu)
            except primd.PreconditionError as error:  # A rename that the disk could not take.
                if error.reason != "STATE_UNWRITABLE" or not world.disk_is_full:
                    raise
                break
    killer.cancel()
    saved = ending == "stop" and server.stop() == 0
    server.kill()
    filling.join()
    assert saved or ending != "stop" or world.disk_is_full
    return saved


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_loss_is_silent(seed):
    world, filler = World(seed), Filler()
    chance = world.random
    with Restartable(faulty=True) as server:
        with primd.connect(server.start().address) as gpu:
            new_accumulator(gpu, BUSY, LARGE)
        for ending in chance.sample(["kill", "power", "power", "stop"] * (ROUNDS // 4), ROUNDS):
            world.disk_is_full = False
            calls = chance.randrange(8, 400) if ending == "power" else 0
            server.restart(DISK_SEED=chance.randrange(1 << 30), DISK_CALLS=calls)
            for named in world.names.values():
                named.least = "saved"
            saved = run_until_it_ends(server, world, filler, ending)
            for named in world.names.values() if saved else ():
                named.least = "saved"
            if flipped := chance.random() < 0.3:
                flip_a_byte(server, chance)
            server.trouble("")
            with primd.connect(server.start().address) as gpu:
                world.check(gpu, may_lose_one=flipped)
                filler.check(gpu, saved and not flipped)
    assert world.seen["sound"]
    assert world.seen["behind"] + world.seen["lost"]
