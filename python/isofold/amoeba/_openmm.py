"""An OpenMM System goes in; it comes out with this force in place of its `AmoebaMultipoleForce`."""

import gzip
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isofold._adapt import is_instance
from isofold._native import Device
from isofold._pickles import VERSION, fields_of
from isofold.amoeba._context import Context, Evaluation, Precision
from isofold.amoeba._inputs import openmm_module, system_xml


class Force:
    """The function that an `openmm.PythonForce` calls at each step. `replace_force` makes one.

    It can be pickled, so the System can be copied and serialized. Each copy opens its device again.
    """

    context: Context
    """What evaluates it."""
    last: Evaluation | None
    """The latest evaluation that OpenMM asked for, which may be of a barostat's trial."""

    def __init__(self, packed_xml: bytes, options: dict[str, Any], warm_start: bool) -> None:
        self._recipe = {"packed_xml": packed_xml, "options": options, "warm_start": warm_start}
        self._warm_start = warm_start
        self.context, self.last = Context(packed_xml, **options), None

    def __call__(self, state: Any) -> tuple[float, NDArray[np.float64]]:
        box = state.getPeriodicBoxVectors(asNumpy=True) if self.context.pme else None
        guess = self.last if self._warm_start else None
        self.last = found = self.context.evaluate(state.getPositions(asNumpy=True), box, guess=guess)
        return found.energy, found.forces

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return VERSION, self._recipe

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        Force.__init__(self, **fields_of(state, self))


def replace_force(
    system: Any,
    *,
    precision: Precision = "double",
    epsilon: float | None = None,
    max_iter: int | None = None,
    warm_start: bool = False,
    device: str | Device | None = None,
    threads: int | None = None,
) -> Force:
    """Replace the `AmoebaMultipoleForce` of an `openmm.System`, in place. It needs OpenMM 8.5 or later.

    Call it before making an `openmm.Context` or a `Simulation`, and after setting the default box, from which
    PME's grid is chosen as OpenMM's Reference platform would. The new force is the System's last, and has the
    old one's name and force group. The old one is destroyed, so use no reference to it. After an error the
    System is unchanged. OpenMM places virtual sites and passes their forces on, as for its own force.

    With `warm_start`, each mutual solve starts from the last one's dipoles. That saves steps, but the forces
    then depend on the past, within `epsilon`. The other keywords are those of `Context`.
    """
    if not is_instance(system, "openmm", "System"):
        raise TypeError(f"system must be an openmm.System, not a {type(system).__name__}")
    openmm = openmm_module()
    if not hasattr(openmm, "PythonForce"):
        raise ImportError(f"replace_force needs OpenMM 8.5 or later, and this is {openmm.__version__}")
    options = {
        "precision": precision,
        "epsilon": epsilon,
        "max_iter": max_iter,
        "device": device,
        "threads": threads,
    }
    force = Force(gzip.compress(system_xml(system), compresslevel=1, mtime=0), options, warm_start)
    forces = enumerate(system.getForces())
    index, old = next(pair for pair in forces if isinstance(pair[1], openmm.AmoebaMultipoleForce))
    new = openmm.PythonForce(force)
    new.setUsesPeriodicBoundaryConditions(force.context.pme is not None)
    new.setForceGroup(old.getForceGroup())
    new.setName(old.getName())
    system.addForce(new)
    system.removeForce(index)
    return force
