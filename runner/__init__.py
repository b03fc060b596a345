"""From a request to finished session folders: checks, yoking, the budget, many at once, and a cluster."""
