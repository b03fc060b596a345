"""The sections of a report. Each turns the data into tables, findings and figures."""
