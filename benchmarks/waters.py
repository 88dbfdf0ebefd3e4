"""Boxes and droplets of AMOEBA water, made from the parameters and coordinates that come with OpenMM."""

import itertools
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.library import Array

EDGE, CUTOFF, BETA, GRID = 3.0, 0.7, 5.4459, 32
"""Of OpenMM's box of 895 molecules, and its PME."""
EPSILON = 1e-5


@cache
def one_box() -> tuple[Array, Any]:
    """The box's positions by molecule, and the multipole force of one molecule."""
    mm, app = import_module("openmm"), import_module("openmm.app")
    box = app.PDBFile(str(Path(str(app.__file__)).with_name("data") / "tip3p.pdb"))
    model = app.Modeller(box.topology, box.positions)
    model.delete(list(model.topology.residues())[1:])
    system = app.ForceField("amoeba2018.xml").createSystem(model.topology, rigidWater=False)
    force = next(force for force in system.getForces() if isinstance(force, mm.AmoebaMultipoleForce))
    return np.reshape(box.getPositions(asNumpy=True)._value, (-1, 3, 3)), mm.XmlSerializer.clone(force)


@dataclass(frozen=True)
class Waters:
    """So many boxes along each axis, under PME; or else a `droplet` of so many molecules, with no cutoff."""

    tiles: int = 1
    droplet: int = 0

    @property
    def positions(self) -> Array:
        cells = range(-1, 2) if self.droplet else range(self.tiles)
        molecules = np.concatenate(
            [one_box()[0] + EDGE * np.array(at) for at in itertools.product(cells, repeat=3)]
        )
        if self.droplet:
            nearest = np.argsort(np.linalg.norm(molecules[:, 0] - EDGE / 2, axis=1), kind="stable")
            molecules = molecules[nearest[: self.droplet]]
        return np.asarray(
            molecules.reshape(-1, 3) + np.random.default_rng(1).normal(0, 0.002, (3 * len(molecules), 3))
        )


@cache
def system_of(waters: Waters) -> Any:
    """An OpenMM System with the multipole force alone."""
    mm, template = import_module("openmm"), one_box()[1]
    system, force = mm.System(), mm.AmoebaMultipoleForce()
    force.setMutualInducedTargetEpsilon(EPSILON)
    if not waters.droplet:
        system.setDefaultPeriodicBoxVectors(*np.eye(3) * EDGE * waters.tiles)
        force.setNonbondedMethod(force.PME)
        force.setCutoffDistance(CUTOFF)
        force.setPMEParameters(BETA, *[GRID * waters.tiles] * 3)
    parameters = [
        [getattr(value, "_value", value) for value in template.getMultipoleParameters(k)] for k in range(3)
    ]
    lists = [[(kind, template.getCovalentMap(k, kind)) for kind in range(5)] for k in range(3)]
    for atom in range(len(waters.positions)):
        first, own = atom - atom % 3, parameters[atom % 3]
        system.addParticle(1 if atom % 3 else 16)
        force.addMultipole(*own[:4], *(first + k if k >= 0 else k for k in own[4:7]), *own[7:])
        for kind, others in lists[atom % 3]:
            force.setCovalentMap(atom, kind, [first + k for k in others])
    system.addForce(force)
    return system
