"""Reading and writing profiles, and keeping their waivers narrow."""
