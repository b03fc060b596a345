"""A person at a PsychoPy window. Only `display` and `inputs` import PsychoPy."""
