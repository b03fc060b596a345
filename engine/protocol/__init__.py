"""The protocol's model: tasks, blocks and fields, with their validation, warnings and columns."""
