"""A small box of AMOEBA water in OpenMM. As a script, it gives the manual's table of energy drift.

python python/tests/water.py [PICOSECONDS]
"""

import sys

import numpy as np
import openmm
from openmm import app, unit

from isofold import amoeba

STEP_PS = 0.0005


def water(**options):
    """A System with all of AMOEBA's terms and flexible molecules, and its positions."""
    box = app.Modeller(app.Topology(), [])
    box.addSolvent(app.ForceField("tip3p.xml"), boxSize=openmm.Vec3(1.3, 1.3, 1.3))
    settings = {"nonbondedMethod": app.PME, "nonbondedCutoff": 0.6, "vdwCutoff": 0.6, "rigidWater": False}
    # It only adds a constant, and takes OpenMM long to work out.
    settings["useDispersionCorrection"] = False
    system = app.ForceField("amoeba2018.xml").createSystem(box.topology, **settings | options)
    # OpenMM takes many seconds to prepare these terms, of which water has none.
    for index, force in reversed(list(enumerate(system.getForces()))):
        if isinstance(force, openmm.CustomCompoundBondForce) and force.getNumBonds() == 0:
            system.removeForce(index)
    return system, np.array(box.positions.value_in_unit(unit.nanometer))


def on_reference(system, positions, integrator=None):
    platform = openmm.Platform.getPlatformByName("Reference")
    context = openmm.Context(system, integrator or openmm.VerletIntegrator(STEP_PS), platform)
    context.setPositions(positions)
    return context


def warmed(steps):
    """A state near 300 K."""
    system, positions = water()
    amoeba.replace_force(system, warm_start=True, device="cpu", threads=1)
    thermostat = openmm.LangevinMiddleIntegrator(300, 100, STEP_PS)
    thermostat.setRandomNumberSeed(1)
    context = on_reference(system, positions, thermostat)
    thermostat.step(steps)
    return context.getState(getPositions=True, getVelocities=True)


def total_energies(system, start, samples, steps_between):
    """In kJ/mol, at constant volume and with no thermostat."""
    context, energies = on_reference(system, start.getPositions()), []
    context.setVelocities(start.getVelocities())
    for _ in range(samples):
        context.getIntegrator().step(steps_between)
        state = context.getState(getEnergy=True)
        energies.append((state.getPotentialEnergy() + state.getKineticEnergy()) / unit.kilojoule_per_mole)
    return np.array(energies)


def main(picoseconds):
    start, between = warmed(1000), 20
    times = STEP_PS * between * np.arange(round(picoseconds / STEP_PS / between))
    for options in [None, {}, {"warm_start": True}, {"precision": "mixed"}]:
        system, _ = water()
        if options is not None:
            amoeba.replace_force(system, threads=1, **options)
        energies = total_energies(system, start, len(times), between)
        (slope, level), covariance = np.polyfit(times, energies, 1, cov=True)
        scatter = np.std(energies - slope * times - level)
        print(
            f"{'OpenMM' if options is None else options}: {system.getNumParticles()} atoms, "
            f"drift {slope:.3f} +- {covariance[0, 0] ** 0.5:.3f} kJ/mol/ps, scatter {scatter:.3f} kJ/mol",
            flush=True,
        )


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1.0)
