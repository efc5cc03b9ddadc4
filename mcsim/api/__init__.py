"""The public functions that go from a user's files to a report."""
