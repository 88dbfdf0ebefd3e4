"""Arrays, OpenMM's quantities and its System go in; plain arrays in its units, or its XML, come out."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isofold._tools import as_array, dense

# The multipole force, and those that the reader refuses beside it.
_ELECTROSTATIC = ("AmoebaMultipoleForce", "AmoebaGeneralizedKirkwoodForce", "HippoNonbondedForce")


def openmm_module() -> Any:
    """It is no dependency, and is needed only once a caller has given one of its objects."""
    return importlib.import_module("openmm")


def _without_units(value: Any, name: str, is_length: bool) -> Any:
    if hasattr(value, "value_in_unit_system"):
        unit = openmm_module().unit

        if is_length and not value.unit.is_compatible(unit.nanometer):
            raise TypeError(f"{name} must be in a unit of length, not {value.unit}")
        # The powers of charge and of length.
        powers = {
            "charges": (1, 0),
            "dipoles": (1, 1),
            "guess": (1, 1),
            "quadrupoles": (1, 2),
            "polarizabilities": (0, 3),
        }
        if name in powers:
            wanted = unit.elementary_charge ** powers[name][0] * unit.nanometer ** powers[name][1]
            if not value.unit.is_compatible(wanted):
                raise TypeError(f"{name} must be in a unit like {wanted}, not {value.unit}")
        return value.value_in_unit_system(unit.md_unit_system)
    if hasattr(value, "unit") or hasattr(value, "units"):
        raise TypeError(
            f"{name} has units that are not OpenMM's; give plain numbers in nm and elementary charges"
        )
    if isinstance(value, list | tuple) and not all(isinstance(item, float | int) for item in value):
        return [_without_units(item, name, is_length) for item in value]
    return value


def is_single(value: Any) -> bool:
    """Whether it is one number, with or without a unit."""
    return not isinstance(value, list | tuple) and np.ndim(_without_units(value, "an argument", False)) == 0


def _fitted(array: NDArray[Any], name: str, shape: tuple[int | None, ...]) -> NDArray[Any]:
    """`None` in the shape stands for any length."""
    if array.size == 0 and shape[:1] == (None,):
        return array.reshape(0, *(length or 0 for length in shape[1:]))
    if shape[1:] == (3, 3) and array.shape[1:] == (9,):
        array = array.reshape(-1, 3, 3)
    if array.ndim != len(shape) or any(
        own not in (None, given) for own, given in zip(shape, array.shape, strict=True)
    ):
        raise ValueError(f"{name} must have the shape {str(shape).replace('None', 'n')}, not {array.shape}")
    return array


def reals(value: Any, name: str, *shape: int | None, is_length: bool = False) -> NDArray[np.float64]:
    array = as_array(_without_units(value, name, is_length), name)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be real numbers, not {array.dtype}")
    return dense(_fitted(array, name, shape), np.float64)


def integers(value: Any, name: str, *shape: int | None) -> NDArray[np.int64]:
    array = as_array(value, name)
    if array.dtype.kind not in "iu" and array.size > 0:
        raise TypeError(f"{name} must be integers, not {array.dtype}")
    return dense(_fitted(array, name, shape), np.int64)


def box_vectors(box: Any) -> list[list[float]] | None:
    """From three vectors, or from the three sides of a rectangular box."""
    if box is None:
        return None
    plain = as_array(_without_units(box, "box", is_length=True), "box")
    vectors: list[list[float]] = reals(np.diag(plain) if plain.shape == (3,) else plain, "box", 3, 3).tolist()
    return vectors


def system_xml(system: Any) -> bytes:
    """What matters here of an OpenMM System. Its other forces may be large, or impossible to serialize."""
    serialize, unit = openmm_module().XmlSerializer.serialize, openmm_module().unit
    vectors = zip("ABC", box_vectors(system.getDefaultPeriodicBoxVectors()) or [], strict=True)
    masses = (
        system.getParticleMass(atom).value_in_unit(unit.dalton) for atom in range(system.getNumParticles())
    )
    parts = ["<System><PeriodicBoxVectors>"]
    parts += [f'<{name} x="{x!r}" y="{y!r}" z="{z!r}"/>' for name, (x, y, z) in vectors]
    parts += ["</PeriodicBoxVectors><Particles>", *(f'<Particle mass="{mass!r}"/>' for mass in masses)]
    parts.append("</Particles><Forces>")
    for force in system.getForces():
        kind = type(force).__name__
        is_read = kind in _ELECTROSTATIC
        parts.append(serialize(force).partition("?>")[2] if is_read else f'<Force type="{kind}"/>')
    return "".join([*parts, "</Forces></System>"]).encode()
