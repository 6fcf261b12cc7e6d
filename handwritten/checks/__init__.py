"""The hand-written checks, one package for each area. No area imports another."""
