"""The effects of what varies within a session, on response time, accuracy or any other measure."""
