"""The owner's reminders, schedules, watches, triggers and webhooks."""
