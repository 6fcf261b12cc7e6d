"""Every way of showing a Report. Text from a server or a saved report is only ever text."""
