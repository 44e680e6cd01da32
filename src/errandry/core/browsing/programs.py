"""Where distributions put Chromium's own program."""

# The commands on PATH are scripts that read /etc, or start a snap. Neither works in a cell.
CHROMIUMS = (
    "/usr/lib/chromium/chromium",
    "/usr/lib64/chromium-browser/chromium-browser",
    "/usr/lib/chromium-browser/chromium-browser",
    "/usr/lib64/chromium/chrome",
    "/opt/google/chrome/chrome",
)
