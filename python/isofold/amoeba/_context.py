"""A system on a device, and its evaluations."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isofold._adapt import is_instance
from isofold._native import AmoebaContext, Device
from isofold._pickles import VERSION, Versioned
from isofold._tools import count, dense, interruptibly, warn
from isofold.amoeba._inputs import box_vectors, integers, is_single, reals, system_xml

Precision = Literal["double", "mixed"]

_NO_AXES = 5
_VIRTUAL = (
    "particle {} is a virtual site. A Context neither places such sites nor passes their forces on to the "
    "atoms that do; with `replace_force`, OpenMM does both"
)
# The context, the positions and the box.
_Origin = tuple[AmoebaContext, NDArray[np.float64], list[list[float]] | None]


class Pme(NamedTuple):
    """Ewald's parameter in 1/nm, and the grid's sizes: as OpenMM's `getPMEParametersInContext` gives them."""

    alpha: float
    nx: int
    ny: int
    nz: int


class SystemMoments(NamedTuple):
    """A system's charge in e, its dipole in debye, and its traceless quadrupole in debye Å."""

    charge: float
    dipole: NDArray[np.float64]
    quadrupole: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Evaluation(Versioned):
    """The results at one set of positions. Each array has a row for each atom. A pickle has the fields."""

    energy: float
    """In kJ/mol: the sum of the next two."""
    permanent_energy: float
    polarization_energy: float
    forces: NDArray[np.float64] = field(repr=False)
    """In kJ/(mol nm)."""
    induced_dipoles: NDArray[np.float64] = field(repr=False)
    """In e nm: those that OpenMM reports."""
    polar_dipoles: NDArray[np.float64] = field(repr=False)
    """AMOEBA's second set of induced dipoles, which equals the first in water."""
    iterations: int
    """The steps of a mutual solve."""
    dipole_error: float
    """Its root mean square error, in debye."""
    _origin: _Origin | None = field(repr=False)

    @property
    def _at(self) -> _Origin:
        if self._origin is None:
            raise ValueError("a copy of an evaluation has only its fields, and no context to work out more")
        return self._origin

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return VERSION, vars(self) | {"_origin": None}

    def permanent_dipoles(self) -> NDArray[np.float64]:
        """In the laboratory's axes, in e nm."""
        context, positions, box = self._at
        return context.permanent_dipoles(positions, box)

    def system_moments(self) -> SystemMoments:
        """The whole system's, about its centre of mass, with the induced dipoles. Nothing is wrapped."""
        context, positions, box = self._at
        charge, dipole, quadrupole = context.moments(positions, box, self.induced_dipoles)
        return SystemMoments(charge, np.array(dipole), np.array(quadrupole))

    def potential(self, points: ArrayLike) -> NDArray[np.float64]:
        """The potential at points of the shape (n, 3), in kJ/(mol e).

        As on OpenMM's Reference platform, under PME it is that of each atom's nearest image, with no Ewald
        sum.
        """
        (context, positions, box), places = self._at, reals(points, "points", None, 3, is_length=True)
        is_long = len(places) * context.atoms > 2e7
        return interruptibly(lambda: context.potential(positions, box, self.induced_dipoles, places), is_long)


class ConvergenceError(RuntimeError):
    """The mutual dipoles did not converge. `evaluation` has the results of the last that were tried."""

    evaluation: Evaluation


class Context:
    """A system that is ready to be evaluated at any positions. Threads that share one take turns."""

    def __init__(
        self,
        system: Any,
        *,
        precision: Precision = "double",
        epsilon: float | None = None,
        max_iter: int | None = None,
        device: str | Device | None = None,
        threads: int | None = None,
    ) -> None:
        """`system` is an `openmm.System`, the XML of one, or the path of that, which may be gzipped.

        It needs exactly one `AmoebaMultipoleForce`, and later changes to it are not seen. `epsilon`, in
        debye, and `max_iter` replace that force's own. "mixed" precision uses float32 for pairs and
        Fourier transforms.

        A System's virtual site brings a warning. It counts as an atom at the position that it is given, and
        keeps its own force.
        """
        if is_instance(system, "openmm", "System"):
            if sites := [atom for atom in range(system.getNumParticles()) if system.isVirtualSite(atom)]:
                warn([_VIRTUAL.format(sites[0])])
            system = system_xml(system)
        elif isinstance(system, str) and system.lstrip("\ufeff \t\r\n").startswith("<"):
            system = system.encode()
        elif not isinstance(system, str | bytes | os.PathLike):
            raise TypeError(
                f"system must be an openmm.System, its XML or a path, not a {type(system).__name__}"
            )
        self._open(system, precision, epsilon, max_iter, device, threads)
        warn(self._native.warnings)

    def _open(
        self,
        source: object,
        precision: Precision,
        epsilon: float | None,
        max_iter: int | None,
        device: str | Device | None,
        threads: int | None,
    ) -> None:
        most = None if max_iter is None else count(max_iter, "max_iter")
        self._native = AmoebaContext(source, precision, epsilon, most, device, threads)
        # In an atom's work under PME: about half a second's worth.
        work = self.atoms if self.pme else self.atoms**2 / 500
        self._is_slow = work > (1e4 if self.device.startswith("cpu") else 1e6)

    @classmethod
    def from_arrays(
        cls,
        charges: ArrayLike,
        dipoles: ArrayLike | None = None,
        quadrupoles: ArrayLike | None = None,
        polarizabilities: ArrayLike = 0.0,
        *,
        axis_types: ArrayLike = _NO_AXES,
        axis_atoms: ArrayLike | None = None,
        thole: ArrayLike = 0.39,
        damping: ArrayLike | None = None,
        masses: ArrayLike = 1.0,
        bonds: ArrayLike = (),
        groups: ArrayLike | None = None,
        polarization: Literal["mutual", "direct", "extrapolated"] = "mutual",
        coefficients: Sequence[float] | None = None,
        cutoff: float | None = None,
        box: ArrayLike | None = None,
        ewald_tolerance: float = 1e-4,
        pme: tuple[float, int, int, int] | None = None,
        precision: Precision = "double",
        epsilon: float = 1e-5,
        max_iter: int = 60,
        device: str | Device | None = None,
        threads: int | None = None,
    ) -> Self:
        """A system of n atoms, in the conventions of OpenMM's `addMultipole`. One number may serve all.

        charges, dipoles, quadrupoles: (n,), (n, 3), and (n, 3, 3) or (n, 9), in each atom's local frame.
        polarizabilities, thole, damping: in nm³; Thole's a; and by default the polarizability's sixth root.
        axis_types: 0 z then x, 1 bisector, 2 z-bisect, 3 threefold, 4 z only, 5 the laboratory's axes.
        axis_atoms: (n, 3), the atoms z, x and y of each frame, with -1 for none.
        masses: they matter only to `Evaluation.system_moments`.
        bonds: (m, 2), from which the scaled pairs follow.
        groups: (n,), equal for the atoms of one polarization group. By default each atom is alone.
        coefficients: those of "extrapolated" polarization, by default OpenMM's.
        cutoff, box: a cutoff asks for PME, whose parameters follow from `ewald_tolerance` unless `pme` gives
            them.
        """
        charge = reals(charges, "charges", None)
        atoms = len(charge)

        def each(value: Any, name: str, read: Any = reals) -> Any:
            return np.full(atoms, read(value, name)) if is_single(value) else read(value, name, atoms)

        alpha = each(polarizabilities, "polarizabilities")
        factor = np.sqrt(np.cbrt(np.abs(alpha))) if damping is None else each(damping, "damping")
        others = (
            np.full((atoms, 3), -1) if axis_atoms is None else integers(axis_atoms, "axis_atoms", atoms, 3)
        )
        if coefficients is not None and polarization != "extrapolated":
            raise ValueError("coefficients need polarization='extrapolated'")
        if cutoff is None and (box is not None or pme is not None):
            raise ValueError("a box or pme needs a cutoff; without one the system is not periodic")
        if pme is not None and len(pme) != 4:
            raise ValueError(f"pme must be Ewald's parameter and the grid's three sizes, not {pme}")
        ewald = None
        if cutoff is not None:
            splitting, *grid = (0.0, 0, 0, 0) if pme is None else pme
            sizes = [count(size, "a size of pme's grid") for size in grid]
            ewald = (
                reals(cutoff, "cutoff", is_length=True).item(),
                ewald_tolerance,
                reals(splitting, "pme").item(),
                sizes,
            )
        numbers = [each(masses, "masses"), charge, alpha, each(thole, "thole"), factor]
        arrays = {
            "numbers": dense(np.column_stack(numbers), np.float64),
            "dipoles": np.zeros((atoms, 3)) if dipoles is None else reals(dipoles, "dipoles", atoms, 3),
            "quadrupoles": (
                np.zeros((atoms, 3, 3))
                if quadrupoles is None
                else reals(quadrupoles, "quadrupoles", atoms, 3, 3)
            ),
            "frames": dense(np.column_stack([each(axis_types, "axis_types", integers), others]), np.int64),
            "groups": each(np.arange(atoms) if groups is None else groups, "groups", integers),
            "bonds": integers(bonds, "bonds", None, 2),
            "polarization": polarization,
            "coefficients": None
            if coefficients is None
            else reals(coefficients, "coefficients", None).tolist(),
            "cell": box_vectors(box),
            "pme": ewald,
        }
        context = cls.__new__(cls)
        context._open(arrays, precision, epsilon, max_iter, device, threads)
        return context

    @property
    def atoms(self) -> int:
        """How many there are."""
        return self._native.atoms

    @property
    def device(self) -> str:
        """Where it runs. This is never "auto"."""
        return self._native.device

    @property
    def pme(self) -> Pme | None:
        """The parameters in use, which stay as the box changes; or None without a cutoff."""
        found = self._native.pme
        return None if found is None else Pme(found[0], *found[1])

    def evaluate(
        self,
        positions: ArrayLike,
        box: ArrayLike | None = None,
        *,
        guess: Evaluation | ArrayLike | None = None,
    ) -> Evaluation:
        """The energy, forces and dipoles at positions of the shape (atoms, 3).

        Under PME, `box` replaces the system's: three vectors in OpenMM's reduced form, or three sides. Atoms
        may lie outside it. `guess` is an earlier evaluation or dipoles, from which a mutual solve starts. It
        saves steps, and changes the results within the tolerance. Raises ConvergenceError if that solve
        fails.
        """
        # The evaluation keeps them, and a caller is likely to move the atoms in place.
        places = reals(positions, "positions", self.atoms, 3, is_length=True).copy()
        cell, start = box_vectors(box), None
        if isinstance(guess, Evaluation):
            start = (guess.induced_dipoles, guess.polar_dipoles)
        elif guess is not None:
            start = (reals(guess, "guess", self.atoms, 3),) * 2
        results, failure = interruptibly(lambda: self._native.evaluate(places, cell, start), self._is_slow)
        evaluation = Evaluation(**results, _origin=(self._native, places, cell))
        if failure is not None:
            error = ConvergenceError(failure)
            error.evaluation = evaluation
            raise error
        return evaluation

    def __repr__(self) -> str:
        return f"<isofold.amoeba.Context of {self.atoms} atoms on {self.device}>"
