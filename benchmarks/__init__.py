"""The scoreboard: isofold timed beside its peers. Run `python3 -m benchmarks` in the repository's root."""
