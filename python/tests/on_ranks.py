"""What each rank does for `test_mpi`: `on_ranks.py SCENE DEVICE`. Each can check against the whole."""

import sys

import numpy as np
import pytest

import isofold
from isofold.curves import Group, Table

DEVICE = sys.argv[2]
X = np.random.default_rng(1).normal(3, 100, (9001, 7)).astype(np.float32)
W = np.linspace(-1, 1, 7)


def part(array, ranks):
    """Uneven parts, of which the second of several is empty."""
    weights = np.array([0, *(0 if rank == 1 else rank + 1 for rank in range(ranks.size))])
    bounds = len(array) * weights.cumsum() // weights.sum()
    return array[bounds[ranks.rank] : bounds[ranks.rank + 1]]


def same(got, want):
    got, want = (np.asarray(it.numpy() if isinstance(it, isofold.Array) else it) for it in (got, want))
    assert (got.dtype, got.shape, got.tobytes()) == (want.dtype, want.shape, want.tobytes())


def check_bits(comm):
    ranks, where = isofold.Ranks(comm), {"comm": comm, "device": DEVICE}
    own = part(X, ranks)
    for name in ["sum", "fsum", "std", "argmax"]:
        reduce = getattr(isofold, name)
        same(reduce(own, **where), reduce(X))
        same(reduce(own[:, ::2], axis=0, **where), reduce(X[:, ::2], axis=0))
    same(isofold.sum(own, axis=1, **where), part(isofold.sum(X, axis=1), ranks))
    same(isofold.sum(own.astype(np.float16), **where), isofold.sum(X.astype(np.float16)))
    same(isofold.sum(ranks.device(DEVICE).upload(own), **where), isofold.sum(X))
    same(isofold.histogram(own, W * 50, **where)[0], np.histogram(X, W * 50)[0])
    same(isofold.reduce(lambda a, b: a - b, own, 0, **where), isofold.reduce(lambda a, b: a - b, X, 0))
    text = "x @ w - mean(x)"
    same(
        isofold.evaluate(text, x=own, w=isofold.whole(W), **where),
        part(isofold.evaluate(text, x=X, w=W), ranks),
    )

    @isofold.kernel
    def average(x):
        return np.sum(x * W) / len(x)

    if ranks.rank == 0:
        average(X[:5])
    same(average(own, **where), average(X))
    assert "shared along each line" in average.explain(own, **where) or ranks.size == 1

    def line(a, b, x, y):
        return np.sum((y - a * x - b) ** 2)

    shared, alone = (
        isofold.Cost(line, x=own[:, 0], y=own[:, 1], **where),
        isofold.Cost(line, x=X[:, 0], y=X[:, 1]),
    )
    same(shared.grad(0.5, 2.0), alone.grad(0.5, 2.0))

    def relax(u):
        return (u[-1, 0] + u[1, 0] + u[0, 1]) / 3.5

    rules, sizes = {"until": "norm(u) < 1", "boundary": "wrap"}, []
    want = isofold.iterate(relax, u=X, **rules)
    size = isofold.kernel(lambda x: np.sum(x * 0) + len(x))
    got = isofold.iterate(relax, u=own, callback=lambda it: sizes.append(size(it["u"])), **rules, **where)
    assert (got.converged, got.iterations, got.residual) == (True, want.iterations, want.residual)
    assert sizes == [len(own)] * want.iterations
    same(got["u"], part(want["u"], ranks))


def check_failures(comm):
    ranks = isofold.Ranks(comm)
    last = ranks.size - 1
    is_last = ranks.rank == last
    with pytest.raises(
        ValueError, match=f"disagree: rank 0 has .*float32.* but rank {last} has .*float64"
    ) as caught:
        isofold.sum(W if is_last else X, comm=comm)
    assert "`a`" in str(caught.value), caught.value
    with pytest.raises(
        TypeError if is_last else ValueError, match="holds <U4" if is_last else f"rank {last}: "
    ):
        isofold.evaluate("sum(x)", x=["text"] if is_last else W, comm=comm)
    with pytest.raises(ZeroDivisionError if is_last else isofold.DeviceError, match="division by zero"):
        isofold.iterate("u = u[1]", u=W, max_iter=9, callback=lambda _: 1 / (not is_last) < 0, comm=comm)
    with pytest.raises(KeyError if is_last else isofold.DeviceError, match="lost"):
        ranks.together(lambda: {}["lost"] if is_last else isofold.sum(W, comm=comm))
    with pytest.raises(ValueError, match="mark it `whole`"):
        isofold.iterate("u = correlate(u, w)", u=W, w=W[:3], max_iter=1, comm=comm)
    with pytest.raises(ValueError, match="mark it `whole`"):
        isofold.evaluate("x @ w", x=X, w=W, comm=comm)
    assert isofold.sum([1], comm=comm) == ranks.size


def alone():
    ranks = isofold.Ranks()
    check_bits(ranks)
    if ranks.size > 1:
        check_failures(ranks)
    assert "mpi4py" not in sys.modules


def with_mpi4py():
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    # A message of the program's own is on its way all the while.
    sending = world.isend("mine", (world.rank + 1) % world.size, tag=0)
    check_failures(world)
    half = world.Split(world.rank % 2, -world.rank)
    check_bits(half)
    half.Free()
    generator = Group.BLS12_381_G1.generator
    own = Table([(world.rank + 1) * generator]).sum()
    assert Table(world.allgather(own.encode())).sum() == sum(range(world.size + 1)) * generator
    with pytest.raises(ValueError, match="freed"):
        isofold.sum(W, comm=half)
    assert isofold.sum([1], comm=isofold.Ranks()) == world.size
    assert world.recv() == "mine"
    sending.wait()


def a_large_message():
    """Rank 1 gets all the rows of rank 0, which are more than 2^31 bytes."""
    ranks, count = isofold.Ranks(), 2**31 + 2**20
    x = np.zeros(count if ranks.rank == 0 else 0, np.uint8)
    x[::4099] = np.arange(len(x[::4099])) % 251
    y = np.zeros(count - len(x), np.uint8)
    got = isofold.evaluate("y + x", x=x, y=y, comm=ranks)
    assert len(got) == len(y)
    same(got[::4099], (np.arange(len(y[::4099])) % 251).astype(np.uint8))


def one_rank_crashes():
    ranks = isofold.Ranks()
    if ranks.rank == 1:
        raise OSError("my own fault")
    isofold.sum(W, comm=ranks)


def one_rank_crashes_before_a_barrier():
    ranks = isofold.Ranks()
    from mpi4py import MPI

    if ranks.rank == 1:
        raise OSError("my own fault")
    MPI.COMM_WORLD.Barrier()


def one_rank_exits_before_a_barrier():
    ranks = isofold.Ranks()
    from mpi4py import MPI

    if ranks.rank == 1:
        sys.exit(7)
    MPI.COMM_WORLD.Barrier()


def all_exit_after_a_barrier():
    isofold.Ranks()
    from mpi4py import MPI

    MPI.COMM_WORLD.Barrier()
    sys.stdout.write("passed\n")
    sys.exit(int(sys.argv[2]))


globals()[sys.argv[1]]()
print("passed")
