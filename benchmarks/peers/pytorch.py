"""PyTorch as a peer. It is replayed from a CUDA graph, so it pays for no dispatch, guard or allocation."""

import os
from typing import Any

from benchmarks.machine import Machine, Skip
from benchmarks.reductions import Reduction
from benchmarks.rows import Contender, Side


def cuda_torch(machine: Machine) -> Any:
    # A pool of compiler processes would be starting up while later rows are timed.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    torch = machine.package("torch")
    if not torch.cuda.is_available():
        raise Skip("needs a CUDA build of PyTorch")
    return torch


def pytorch(work: Reduction, *, compiled: bool) -> Contender:
    """A scalar ends in pinned host memory; an array stays on the card."""
    term, axis = work.term, work.axis

    def function(*tensors: Any) -> Any:
        return term(*tensors).sum(axis)

    def start(machine: Machine) -> Side:
        torch = cuda_torch(machine)
        tensors = [torch.from_numpy(array).cuda() for array in work.arrays]
        compute = torch.compile(function, dynamic=False, fullgraph=True) if compiled else function
        first = compute(*tensors)
        on_host = torch.empty((), dtype=first.dtype, pin_memory=True)
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        with torch.cuda.graph(graph):
            computed = compute(*tensors)
            result = on_host.copy_(computed, non_blocking=True) if axis is None else computed

        def call() -> object:
            graph.replay()
            stream.synchronize()
            return tensors, computed  # The graph holds their addresses, but does not keep them alive.

        def error() -> float:
            result.fill_(float("nan"))
            call()
            return work.truth.error(result.cpu().numpy())

        return Side(call, work.bytes, error)

    return Contender("`torch.compile`" if compiled else "PyTorch", start)
