"""The public functions that join several layers: from a user's files to a report."""
