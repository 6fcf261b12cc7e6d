import os
import platform
import subprocess
import sys

import click

PARTS = ("startup", "modes", "traffic", "large", "verify", "lexicons")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "plugin"]))
def main(parts):
    """Print each speed ratio beside its target. A missed target is no error."""
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    click.echo(f"{machine}, load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}")
    for name in parts or PARTS:
        # A process each, as a child's peak memory is never reported as less than its parent's.
        if subprocess.run([sys.executable, "-um", f"benchmarks.{name}"]).returncode:
            raise click.ClickException(f"{name} could not be measured")


main(prog_name="python -m benchmarks")
