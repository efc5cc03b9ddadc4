"""The checks that every estimand and every method must pass, built in or a user's own."""
