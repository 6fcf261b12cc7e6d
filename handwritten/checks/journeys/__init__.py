"""Whole journeys, in the order in which real clients make them."""
