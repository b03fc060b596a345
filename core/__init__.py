"""What every layer needs: errors, parameter models, the registry, random streams, and reading and writing files."""
