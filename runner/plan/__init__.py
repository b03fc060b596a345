"""From a request to the sessions that it asks for, and to folders for those that are still missing."""
