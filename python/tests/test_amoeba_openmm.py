"""`isofold.amoeba` against OpenMM's Reference platform, and inside it."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from isofold import amoeba

openmm = pytest.importorskip("openmm", minversion="8.5")
from openmm import app, unit  # noqa: E402
from water import on_reference, total_energies, warmed, water  # noqa: E402

GROUP = 7
TILTED = [[1.35, 0, 0], [0.1, 1.3, 0], [-0.15, 0.05, 1.4]]


def multipoles(system):
    return next(force for force in system.getForces() if isinstance(force, openmm.AmoebaMultipoleForce))


def grouped(**options):
    system, positions = water(mutualInducedTargetEpsilon=1e-8, **options)
    multipoles(system).setForceGroup(GROUP)
    return system, positions


def energy_and_forces(context):
    state = context.getState(getEnergy=True, getForces=True, groups={GROUP})
    parts = state.getPotentialEnergy(), state.getForces(asNumpy=True)
    return [part.value_in_unit_system(unit.md_unit_system) for part in parts]


def assert_near(got, want, tolerance=1e-6):
    assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want).max())


@pytest.mark.parametrize("options", [{}, {"polarization": "extrapolated"}, {"nonbondedMethod": app.NoCutoff}])
def test_the_new_force_is_the_old_one_in_any_box(device, options):
    system, positions = grouped(**options)
    multipoles(system).setName("electrostatics")
    changed = copy.deepcopy(system)
    force = amoeba.replace_force(changed, device=device)
    new = changed.getForce(changed.getNumForces() - 1)
    assert changed.getNumForces() == system.getNumForces()
    assert (new.getName(), new.getForceGroup(), force.context.device) == ("electrostatics", GROUP, device.id)

    theirs, ours = on_reference(system, positions), on_reference(changed, positions)
    is_periodic = multipoles(system).usesPeriodicBoundaryConditions()
    assert new.usesPeriodicBoundaryConditions() == is_periodic
    if is_periodic:
        assert force.context.pme == pytest.approx(tuple(multipoles(system).getPMEParametersInContext(theirs)))
    for box in [system.getDefaultPeriodicBoxVectors(), TILTED]:
        for context in (theirs, ours):
            context.setPeriodicBoxVectors(*box)
        for got, want in zip(energy_and_forces(ours), energy_and_forces(theirs), strict=True):
            assert_near(got, want)
    assert_near(force.last.induced_dipoles, multipoles(system).getInducedDipoles(theirs))


@pytest.mark.parametrize("method", [app.PME, app.NoCutoff])
def test_openmm_passes_on_the_force_of_a_virtual_site_and_a_context_does_not(method):
    system, positions = grouped(nonbondedMethod=method)
    for index in reversed(range(system.getNumForces())):
        if system.getForce(index).getForceGroup() != GROUP:
            system.removeForce(index)
    force, weights, site = multipoles(system), np.array([0.6, 0.2, 0.2]), system.addParticle(0)
    system.setVirtualSite(site, openmm.ThreeParticleAverageSite(0, 1, 2, *weights))
    force.addMultipole(-0.1, [0] * 3, [0] * 9, force.NoAxisType, -1, -1, -1, 0.39, 0, 0)
    for kind in (force.Covalent12, force.PolarizationCovalent11):
        force.setCovalentMap(site, kind, [0, 1, 2])
        for atom in range(3):
            force.setCovalentMap(atom, kind, [*force.getCovalentMap(atom, kind), site])
    positions = np.vstack([positions, weights @ positions[:3]])
    energy, want = energy_and_forces(on_reference(system, positions))

    with pytest.warns(UserWarning, match=f"particle {site} is a virtual site"):
        alone = amoeba.Context(system).evaluate(positions).forces
    with pytest.warns(UserWarning, match=f"particle {site} is a virtual site"):
        amoeba.Context(openmm.XmlSerializer.serialize(system))
    assert np.abs(alone[site]).max() > 10
    assert_near(alone[:3] + np.outer(weights, alone[site]), want[:3])

    amoeba.replace_force(system)
    got = energy_and_forces(on_reference(system, positions))
    assert_near(got[0], energy)
    assert_near(got[1], want)


def test_the_new_force_takes_a_limit_of_steps():
    system, positions = water()
    amoeba.replace_force(system, max_iter=1)
    context = on_reference(copy.deepcopy(system), positions)
    with pytest.raises(openmm.OpenMMException, match="converge"):
        context.getIntegrator().step(1)


def test_observables_and_units_are_openmms():
    system, positions = grouped(nonbondedMethod=app.NoCutoff)
    force, theirs = multipoles(system), on_reference(system, positions)
    found = amoeba.Context(system).evaluate([openmm.Vec3(*place) * 10 * unit.angstrom for place in positions])
    points = [openmm.Vec3(2, 0.1, 0), openmm.Vec3(-1, -2, 0.3)]
    assert_near(found.potential(points * unit.nanometer), force.getElectrostaticPotential(points, theirs))
    assert_near(found.permanent_dipoles(), force.getLabFramePermanentDipoles(theirs))
    assert_near(
        np.hstack([np.ravel(part) for part in found.system_moments()]),
        force.getSystemMultipoleMoments(theirs),
    )
    with pytest.raises(TypeError, match="points must be in a unit of length"):
        found.potential(points * unit.picosecond)


def test_arrays_describe_the_same_system():
    system, positions = grouped()
    force = multipoles(system)
    rows = [force.getMultipoleParameters(atom) for atom in range(len(positions))]
    charges, dipoles, quadrupoles, kinds, z, x, y, thole, damping, alphas = zip(*rows, strict=True)
    oxygens = np.arange(0, len(positions), 3)
    context = amoeba.Context.from_arrays(
        charges,
        dipoles,
        quadrupoles,
        alphas,
        axis_types=kinds,
        axis_atoms=np.transpose([z, x, y]),
        thole=thole,
        damping=damping,
        bonds=[(oxygen, oxygen + other) for oxygen in oxygens for other in (1, 2)],
        groups=np.repeat(oxygens, 3),
        cutoff=force.getCutoffDistance(),
        box=system.getDefaultPeriodicBoxVectors(),
        ewald_tolerance=force.getEwaldErrorTolerance(),
        epsilon=1e-8,
    )
    assert (
        context.evaluate(positions).forces.tobytes()
        == amoeba.Context(system).evaluate(positions).forces.tobytes()
    )


def test_a_changed_system_survives_xml_and_a_barostat():
    system, positions = grouped()
    amoeba.replace_force(system, epsilon=1e-3, device="cpu")
    restored = openmm.XmlSerializer.deserialize(openmm.XmlSerializer.serialize(system))
    barostat = openmm.MonteCarloBarostat(1, 300, 1)
    barostat.setRandomNumberSeed(1)
    restored.addForce(barostat)
    moving = on_reference(restored, positions)
    moving.getIntegrator().step(12)
    state = moving.getState(getPositions=True)
    assert state.getPeriodicBoxVolume() / unit.nanometer**3 != pytest.approx(1.3**3)
    fresh = on_reference(system, positions)
    fresh.setState(state)
    assert energy_and_forces(fresh)[0] == energy_and_forces(moving)[0]


def test_a_system_that_is_refused_stays_as_it_was():
    system, _ = water()
    system.addForce(openmm.AmoebaGeneralizedKirkwoodForce())
    before = openmm.XmlSerializer.serialize(system)
    with pytest.raises(ValueError, match="implicit solvent"):
        amoeba.replace_force(system)
    assert openmm.XmlSerializer.serialize(system) == before
    system.removeForce(system.getNumForces() - 1)
    amoeba.replace_force(system)
    with pytest.raises(ValueError, match="no AmoebaMultipoleForce"):
        amoeba.replace_force(system)


def test_a_failure_within_a_step_keeps_its_words():
    system, positions = water()
    amoeba.replace_force(system)
    positions[3] = positions[0]
    context = on_reference(system, positions)
    with pytest.raises(openmm.OpenMMException, match="atoms 0 and 3 clash"):
        context.getIntegrator().step(1)


def test_water_conserves_energy_as_well_as_with_openmms_own_force():
    start, (theirs, _), (ours, _) = warmed(30), water(), water()
    amoeba.replace_force(ours)
    want, got = (total_energies(system, start, samples=8, steps_between=4) for system in (theirs, ours))
    # Both wobble with the integrator's error. A force that was not the energy's gradient would part them.
    assert np.abs(got - want).max() < 0.02 * np.ptp(want)


def test_a_quantity_of_the_wrong_dimension_is_refused():
    unit = pytest.importorskip("openmm").unit
    given = {"charges": [1, 0] * unit.elementary_charge, "polarizabilities": [0, 2.0] * unit.angstrom**3}
    assert amoeba.Context.from_arrays(**given).evaluate([[0, 0, 0], [0.5, 0, 0]]).induced_dipoles[
        1, 0
    ] == pytest.approx(0.008)
    with pytest.raises(TypeError, match="polarizabilities must be in a unit like"):
        amoeba.Context.from_arrays(charges=[1, 0], polarizabilities=[0, 2.0] * unit.angstrom)
