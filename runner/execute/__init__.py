"""Finishing a list of session folders under limits, on this machine or on a cluster."""
