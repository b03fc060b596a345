"""The parts of a report that belong to no one topic. Each reads the results, and changes none."""
