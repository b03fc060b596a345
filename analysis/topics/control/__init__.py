"""The probes of monitoring and control."""
