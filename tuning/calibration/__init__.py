"""Finds the ratios that give the accuracies asked for."""
