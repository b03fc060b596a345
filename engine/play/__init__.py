"""Playing a protocol: the schedule, the levels, and the generator that yields turns."""
