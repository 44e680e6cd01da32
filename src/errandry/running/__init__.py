"""What a host needs in order to be left alone: logs, word of a crash, and signs of life."""
