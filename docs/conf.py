"""Sphinx's settings for the manual."""

project = "mcsim"
extensions = ["myst_parser"]
html_theme = "furo"
html_title = "mcsim"
html_show_copyright = False
myst_heading_anchors = 3
