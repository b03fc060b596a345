"""The `shapes` stimulus: lines, bars, discs, arrows and letters, alone or in arrays."""
