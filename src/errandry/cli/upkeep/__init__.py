"""Looking after an installation: its service, its updates and its removal.

All that `updating` imports needs only the standard library, since a copy of it has to put an
interrupted update right while the checkout and its environment are broken.
"""
