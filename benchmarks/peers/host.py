"""The peers on the CPU, each on one thread, and the speed at which the CPU reads memory."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks.library import Array
from benchmarks.machine import Machine
from benchmarks.reductions import Reduction
from benchmarks.rows import Contender, Side
from benchmarks.timing import sample, warm_up

OPENMP_SPIN_SECONDS = 0.03


def numpy(work: Reduction) -> Contender:
    def start(_: Machine) -> Side:
        arrays = work.arrays
        return work.side(lambda: work.term(*arrays).sum(work.axis))

    return Contender("NumPy", start)


def numexpr(work: Reduction) -> Contender:
    def start(machine: Machine) -> Side:
        module = machine.package("numexpr")
        module.set_num_threads(1)
        return work.side(partial(module.evaluate, work.kernel, work.make()))

    return Contender("numexpr", start)


def xsum(work: Reduction) -> Contender:
    """With the large accumulator, which is the faster on long vectors."""

    def start(machine: Machine) -> Side:
        module, [x] = machine.package("xsum"), work.arrays

        def call() -> float:
            accumulator = module.xsum_large_accumulator()
            module.xsum_add(accumulator, x)
            return float(module.xsum_round(accumulator))

        return work.side(call)

    return Contender("xsum", start)


def numba_misfit(work: Reduction) -> Contender:
    def loop(a: Array, b: Array, c: Array) -> np.float32:
        total = np.float32(0)
        for i in range(len(a)):
            difference = a[i] - b[i]
            total += difference * difference / c[i]
        return total

    def start(machine: Machine) -> Side:
        # Python's error model would test each divisor for zero, and so stop the loop from vectorising.
        compiled = machine.package("numba").njit(loop, fastmath=True, error_model="numpy")
        return work.side(partial(compiled, *work.arrays))

    return Contender("Numba `fastmath`", start)


@cache
def reader(numba: Any, streams: int, parallel: bool) -> Any:
    """A compiled loop that reads each row of a matrix in so many streams, on a thread of its own."""

    def read(words: Array) -> int:
        total, length = 0, words.shape[1] // streams
        for thread in numba.prange(len(words)):
            row, part = words[thread], 0
            for i in range(length):
                for stream in range(streams):
                    part ^= row[np.uint64(stream * length + i)]
            total += part
        return total

    return numba.njit(read, parallel=parallel)


def bandwidth(work: Reduction, threads: int = 1) -> Contender:
    """Reading the workload's own memory, in whichever number of streams is fastest here."""

    def start(machine: Machine) -> Side:
        numba = machine.package("numba")
        if threads > 1:
            numba.set_num_threads(threads)
        # Whole cache lines, so that no load straddles two; the few bytes that are left out are not counted.
        flat = [array.ravel("K").view(np.uint8)[-array.ctypes.data % 64 :] for array in work.arrays]
        whole = [part[: len(part) - len(part) % (256 * threads)] for part in flat]
        words = [part.view(np.int64).reshape(threads, -1) for part in whole]

        def side(streams: int) -> Side:
            read = reader(numba, streams, threads > 1)
            return Side(lambda: [read(part) for part in words], sum(part.nbytes for part in words))

        def least_seconds(side: Side) -> float:
            calls = warm_up(side)
            return min(sample(side, calls) for _ in range(3))

        best = min(map(side, (1, 4)), key=least_seconds)
        return replace(best, linger=OPENMP_SPIN_SECONDS if threads > 1 else 0.0)

    return Contender("read bandwidth", start)
