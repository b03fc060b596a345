"""Other programs' tables in, and shareable data sets out."""
