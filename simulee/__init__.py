"""Simulated students of controlled ability sit a test before real ones do."""
