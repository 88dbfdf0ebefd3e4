"""The `isofold` command. It stands apart from the package, whose import of NumPy would delay its start."""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main(program: str | None = None) -> int:
    """Run the command line, and give its exit status."""
    native = sys.modules.get("isofold._native")
    if native is None:
        package = find_spec("isofold")
        spec = package and PathFinder.find_spec("isofold._native", package.submodule_search_locations)
        if spec is None or spec.loader is None:
            raise ImportError("isofold's compiled module is missing; install the package again")
        native = module_from_spec(spec)
        spec.loader.exec_module(native)
    # Python's own handler would only set a flag, which the command never reads.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(native.command([program or sys.argv[0], *sys.argv[1:]]))
