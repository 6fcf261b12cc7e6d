"""Declares, schedules and judges checks. It knows no check and no server by name."""
