"""Mutation testing of the reference PDS: which slips in its own source do the checks catch?"""
