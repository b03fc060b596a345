"""A person in a web browser: the page, and the messages that it exchanges with the server."""
