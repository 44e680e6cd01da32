"""Playwright, which drives the system's Chromium."""

from errandry.kits.kit import Kit

KIT = Kit("the browser", "browser", ("playwright",))
