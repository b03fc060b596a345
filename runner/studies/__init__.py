"""A study: several models under several conditions, from one file to one folder."""
