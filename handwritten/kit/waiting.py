"""Waits that nothing can cut short, as nothing announces an expiry."""

from atcontract.runner.dsl import Context, NeedsOption


def need_time(ctx: Context, seconds: int) -> None:
    """Skip unless the user allows a wait of this length, and it fits in the run."""
    settings = ctx.settings
    if seconds > settings.timeout and not settings.allow_slow:
        raise NeedsOption(f"needs --allow-slow, to wait about {(seconds + 30) // 60} min")
    if seconds > settings.max_time - 2 * settings.timeout:
        raise NeedsOption(f"needs a longer --max-time, to wait about {(seconds + 30) // 60} min")
