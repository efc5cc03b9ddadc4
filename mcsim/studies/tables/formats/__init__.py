"""The file formats of real studies. Each gives a table with one row a read."""

from mcsim.studies.tables.formats import delimited, imrmc, jafroc, lrc, workbook
from mcsim.studies.tables.formats.study_file import Format

FORMATS: tuple[Format, ...] = (jafroc, workbook, lrc, imrmc, delimited)
"""The first that recognises a file reads it."""
