"""Any kind of result as text, a table in a file, or a page."""
