//! What must hold of any correct implementation.

use crate::systems::{Case, LINKS, SPACES, Space, every_kind, polarizations};
use crate::{cpu, distance};
use isofold_amoeba::{Atom, Axes, Context, Method, Pme, Polarization, Precision, System};

const COULOMB: f64 = 138.93545764438198;

#[test]
fn forces_are_the_gradient_of_the_energy() {
    const STEP: f64 = 4e-6;
    for (name, mut case) in every_kind() {
        case.system.epsilon = 1e-14;
        let mut context = case.context(&cpu(), Precision::Double);
        let here = context.evaluate(&case.positions, None).unwrap();
        // Two molecules of opposite hands, and so each kind of frame twice.
        for atom in 0..2 * LINKS {
            let mut energy = |step: f64| {
                let mut positions = case.positions.clone();
                positions[atom][atom % 3] += step;
                context.evaluate_from(&positions, None, &here).unwrap().energy
            };
            let (slope, force) = ((energy(STEP) - energy(-STEP)) / (2.0 * STEP), here.forces[atom][atom % 3]);
            assert!(
                (slope + force).abs() < 1e-4,
                "{name}: atom {atom} has the force {force} and the slope {slope}"
            );
        }
    }
}

#[test]
fn without_a_box_turning_and_moving_change_nothing() {
    let turn = |[x, y, z]: [f64; 3]| {
        [(2.0 * x - y + 2.0 * z) / 3.0, (2.0 * x + 2.0 * y - z) / 3.0, (2.0 * y - x + 2.0 * z) / 3.0]
    };
    for polarization in polarizations() {
        let mut case = Case::small(Space::Open, polarization, false);
        for atom in case.system.atoms.iter_mut().filter(|atom| atom.axes == Axes::None) {
            (atom.dipole, atom.quadrupole) = Default::default();
        }
        let before = case.evaluate(&cpu(), Precision::Double);
        case.positions.iter_mut().for_each(|at| *at = turn([at[0] + 31.0, at[1] - 7.0, at[2]]));
        let (after, turned) = (case.evaluate(&cpu(), Precision::Double), |all: &[[f64; 3]]| {
            Vec::from_iter(all.iter().copied().map(turn))
        });
        assert!((after.energy - before.energy).abs() < 1e-8);
        assert!(distance(&after.forces, &turned(&before.forces)) < 1e-10);
        assert!(distance(&after.induced_dipoles, &turned(&before.induced_dipoles)) < 1e-10);
        assert!((0..3).all(|i| after.forces.iter().map(|force| force[i]).sum::<f64>().abs() < 1e-8));
    }
}

#[test]
fn a_thole_parameter_of_zero_is_the_limit_of_small_ones() {
    for (precision, tolerance) in [(Precision::Double, 1e-10), (Precision::Mixed, 1e-4)] {
        let [zero, small] = [0.0, 1e-20].map(|thole| {
            let mut case = Case::small(Space::Open, Polarization::Direct, false);
            case.system.atoms.iter_mut().step_by(3).for_each(|atom| atom.thole = thole);
            case.evaluate(&cpu(), precision)
        });
        assert!((zero.energy / small.energy - 1.0).abs() < tolerance, "{precision:?}");
        assert!(distance(&zero.forces, &small.forces) < tolerance, "{precision:?}");
    }
}

#[test]
fn a_molecule_split_across_the_box_is_as_a_whole_one() {
    let mut rng = fastrand::Rng::with_seed(2);
    for space in [Space::Rectangular, Space::Triclinic] {
        let mut case = Case::small(space, Polarization::Mutual, false);
        let whole = case.evaluate(&cpu(), Precision::Double);
        for position in &mut case.positions {
            for vector in case.system.cell.unwrap() {
                let cells = f64::from(rng.i8(-3..=3));
                *position = [0, 1, 2].map(|i| position[i] + cells * vector[i]);
            }
        }
        let split = case.evaluate(&cpu(), Precision::Double);
        assert!((split.energy - whole.energy).abs() < 1e-8 && distance(&split.forces, &whole.forces) < 1e-10);
    }
}

#[test]
fn rock_salt_has_madelungs_energy_in_either_cell() {
    let spacing = 0.28;
    for skew in [0.0, 2.0 * spacing] {
        let (mut system, mut pme, mut positions) = (System::default(), Pme::default(), Vec::new());
        for ion in 0..216 {
            let (place, mut atom) = ([ion % 6, ion / 6 % 6, ion / 36], Atom::default());
            atom.charge = if place.iter().sum::<i32>() % 2 == 0 { 1.0 } else { -1.0 };
            system.atoms.push(atom);
            positions.push(place.map(|steps| spacing * f64::from(steps)));
        }
        (pme.cutoff, pme.tolerance) = (0.8, 1e-7);
        let edge = 6.0 * spacing;
        (system.method, system.cell) =
            (Method::Pme(pme), Some([[edge, 0.0, 0.0], [skew, edge, 0.0], [0.0, -skew, edge]]));
        let energy = Context::new(&cpu(), &system, Precision::Double)
            .unwrap()
            .evaluate(&positions, None)
            .unwrap()
            .energy;
        assert!((energy * spacing / (108.0 * COULOMB) + 1.747_564_594_6).abs() < 2e-6, "{energy}");
    }
}

/// An ion and a bare dipole that can be polarized, in closed form, both within the reach of the lists and beyond it.
#[test]
fn two_atoms_follow_the_textbook() {
    let (mut ion, mut other, mut system) = (Atom::default(), Atom::default(), System::default());
    (ion.charge, ion.mass, other.mass, other.dipole, other.polarizability) =
        (2.0, 3.0, 1.0, [0.01, 0.0, 0.0], 0.001);
    system.atoms = vec![ion, other];
    let mut context = Context::new(&cpu(), &system, Precision::Double).unwrap();
    let close =
        |found: f64, wanted: f64| assert!((found / wanted - 1.0).abs() < 1e-13, "{found} is not {wanted}");
    for r in [0.25, 0.75] {
        let (positions, field) = ([[0.0; 3], [r, 0.0, 0.0]], 2.0 / (r * r));
        let found = context.evaluate(&positions, None).unwrap();
        close(found.permanent_energy, -COULOMB * 0.01 * field);
        close(found.polarization_energy, -COULOMB * 0.0005 * field * field);
        close(found.forces[1][0], (2.0 * found.permanent_energy + 4.0 * found.polarization_energy) / r);
        let total = 0.01 + 0.001 * field;
        let moments = context.system_moments(&positions, None, &found.induced_dipoles).unwrap();
        close(moments.dipole[0], 48.0321 * (total - r / 2.0));
        close(moments.quadrupole[0][0], 480.321 * (r * r / 8.0 + 1.5 * r * total));
        let potential =
            context.potential(&positions, None, &found.induced_dipoles, &[[1.0 + r, 0.0, 0.0]]).unwrap();
        close(potential[0], COULOMB * (2.0 / (1.0 + r) + total));
        assert_eq!(context.permanent_dipoles(&positions, None).unwrap(), [[0.0; 3], [0.01, 0.0, 0.0]]);
    }
}

#[test]
fn mixed_precision_is_close_to_double() {
    for (name, case) in every_kind() {
        let [double, mixed] =
            [Precision::Double, Precision::Mixed].map(|precision| case.evaluate(&cpu(), precision));
        let errors = [
            distance(&mixed.forces, &double.forces),
            distance(&mixed.induced_dipoles, &double.induced_dipoles),
        ];
        assert!(errors.iter().all(|error| (1e-9..3e-5).contains(error)), "{name}: {errors:?}");
        assert!((mixed.energy - double.energy).abs() < 0.01, "{name}");
    }
}

#[test]
fn a_guess_saves_steps_and_finds_the_same_dipoles() {
    for space in SPACES {
        let case = Case::small(space, Polarization::Mutual, false);
        let mut context = case.context(&cpu(), Precision::Double);
        let first = context.evaluate(&case.positions, None).unwrap();
        assert_ne!(first.polar_dipoles(), first.induced_dipoles);
        assert!(first.iterations > 8 && first.dipole_error < case.system.epsilon);
        assert!(context.evaluate_from(&case.positions, None, &first).unwrap().iterations <= 1);
        let poor =
            context.evaluate_from(&case.positions, None, &vec![[0.01; 3]; case.positions.len()][..]).unwrap();
        assert!(distance(&poor.induced_dipoles, &first.induced_dipoles) < 1e-8);
    }
}
