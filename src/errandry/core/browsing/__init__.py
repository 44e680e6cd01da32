"""The browser as the host and its cell both know it: steps, pages, sites and what a page sends."""
