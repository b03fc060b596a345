"""From trials to findings, for any topic: one table of observations, one contrast, and one table of claims."""
