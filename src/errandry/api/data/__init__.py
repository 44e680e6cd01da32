"""The owner's data as a whole: its audit, its export and its retention."""
