"""The file formats of real studies. Each gives a table with one row a read."""

from mcsim.data.formats import delimited, imrmc, jafroc, lrc, workbook
from mcsim.data.formats.file import Format

FORMATS: tuple[Format, ...] = (jafroc, workbook, lrc, imrmc, delimited)
"""The first that recognises a file reads it."""
