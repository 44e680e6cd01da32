"""Generated input for our own parsers, with atheris, and for the HTTP API, with schemathesis."""
