"""The report as a page: its parts, its figures and its template."""
