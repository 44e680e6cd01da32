"""The host's side of the browser: sessions, what may leave them, logins and checkouts."""
