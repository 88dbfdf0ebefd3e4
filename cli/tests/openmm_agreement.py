"""Compare `isofold amoeba` with OpenMM's Reference platform in a triclinic box, for each polarization.

    python cli/tests/openmm_agreement.py target/debug/isofold [DEVICE]

The system is the start of the protein that comes with OpenMM, among waters, with OpenMM's parameters.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import openmm as mm
from openmm import app, unit

DATA = Path(app.__file__).with_name("data")
BOX = np.array([[2.1, 0, 0], [0.7, 1.9, 0], [-0.9, 0.6, 1.8]])
TOLERANCES = {"double": 1e-6, "mixed": 1e-4}


def peptide():
    """Three residues, closed with an oxygen where the fourth one's nitrogen is."""
    whole = app.PDBFile(str(DATA / "test.pdb"))
    residues = list(whole.topology.residues())
    closing = whole.positions[next(residues[3].atoms()).index]
    model = app.Modeller(whole.topology, whole.positions)
    model.delete(residues[3:])
    last = list(model.topology.residues())[-1]
    carbon = next(atom for atom in last.atoms() if atom.name == "C")
    model.topology.addBond(carbon, model.topology.addAtom("OXT", app.element.oxygen, last))
    positions = np.array([at.value_in_unit(unit.nanometer) for at in [*model.positions, closing]])
    return app.Modeller(
        model.topology, [mm.Vec3(*at) for at in positions - positions.mean(0)] * unit.nanometer
    )


def solvated():
    """With the first 100 waters of OpenMM's box that touch nothing, wherever they lie."""
    model, box = peptide(), app.PDBFile(str(DATA / "tip3p.pdb"))
    taken, unused = np.array(model.positions.value_in_unit(unit.nanometer)), []
    start, places = len(taken), box.getPositions(asNumpy=True).value_in_unit(unit.nanometer).reshape(-1, 3, 3)
    for residue, water in zip(box.topology.residues(), places, strict=True):
        apart = water[:, None] - taken
        gap = np.linalg.norm(apart - np.round(apart @ np.linalg.inv(BOX)) @ BOX, axis=2).min()
        if gap > 0.19 and len(taken) < start + 300:
            taken = np.vstack([taken, water])
        else:
            unused.append(residue)
    waters = app.Modeller(box.topology, box.positions)
    waters.delete(unused)
    model.add(waters.topology, waters.positions)
    model.topology.setPeriodicBoxVectors([mm.Vec3(*row) for row in BOX] * unit.nanometer)
    return model


def errors(command, model, polarization, grid):
    system = app.ForceField("amoeba2018.xml").createSystem(
        model.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.8, vdwCutoff=0.8, polarization=polarization
    )
    force = next(force for force in system.getForces() if isinstance(force, mm.AmoebaMultipoleForce))
    force.setForceGroup(1)
    force.setMutualInducedTargetEpsilon(1e-8)
    force.setMutualInducedMaxIterations(500)
    force.setPMEParameters(4.0 if grid[0] else 0.0, *grid)
    context = mm.Context(system, mm.VerletIntegrator(0.001), mm.Platform.getPlatformByName("Reference"))
    context.setPositions(model.positions)
    state = context.getState(getEnergy=True, getForces=True, getPositions=True, groups={1})
    wanted = {
        "energy": state.getPotentialEnergy()._value,
        "forces": state.getForces(asNumpy=True)._value,
        "induced_dipoles": force.getInducedDipoles(context),
        "system_moments": force.getSystemMultipoleMoments(context),
    }
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("system.xml", "state.xml")]
        for file, content in zip(files, (system, state), strict=True):
            file.write_text(mm.XmlSerializer.serialize(content))
        for precision in TOLERANCES:
            line = [command[0], "amoeba", *files, "--precision", precision, "--json", "--device", command[1]]
            found = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
            yield (
                precision,
                {
                    key: np.linalg.norm(np.subtract(found[key], value)) / np.linalg.norm(value)
                    for key, value in wanted.items()
                },
            )


def main():
    command, model, agreed = [*sys.argv[1:], "cpu"], solvated(), True
    # The coarse grid gives weight to the highest frequencies, which are the awkward ones in a triclinic box.
    # Odd sizes must be finer, or OpenMM's forces and dipoles stray, though its energy agrees.
    for polarization, grid in ("mutual", (0, 0, 0)), ("direct", (10, 12, 8)), ("extrapolated", (25, 23, 24)):
        for precision, found in errors(command, model, polarization, grid):
            print(polarization, precision, ", ".join(f"{key} {error:.0e}" for key, error in found.items()))
            agreed &= all(error < TOLERANCES[precision] for error in found.values())
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
