"""From a user's tables to a checked study."""
