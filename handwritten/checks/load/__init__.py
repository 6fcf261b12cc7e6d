"""Checks that send bursts and oversized bodies. Each needs --allow-load."""
