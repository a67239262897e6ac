"""Moodle XML and QTI, loose or in a package."""
