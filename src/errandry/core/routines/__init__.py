"""Reminders, schedules, watches and triggers: their terms, events and state."""
