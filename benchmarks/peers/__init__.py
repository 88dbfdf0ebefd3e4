"""The peers' drivers. Each goes from a workload to a contender, and loads its package only when it starts."""
