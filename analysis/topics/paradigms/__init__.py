"""The classic paradigms. Each has its measures, its usual figure and its methods."""
