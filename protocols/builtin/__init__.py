"""The built-in protocols, as YAML."""
