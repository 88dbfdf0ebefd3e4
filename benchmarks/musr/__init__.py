"""The muSR fits, as work for isofold and for its peers."""
