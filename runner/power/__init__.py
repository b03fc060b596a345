"""Power: simulated studies, each analysed as a report would."""
