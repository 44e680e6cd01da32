"""Goals: aims that take weeks, with their plans and progress."""
