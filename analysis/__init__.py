"""Tables in; statistics, figures and reports out."""
