"""How readers' estimates covary over cases."""
