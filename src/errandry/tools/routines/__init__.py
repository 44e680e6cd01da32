"""Reminders, schedules, watches and triggers, as the model makes and manages them."""
