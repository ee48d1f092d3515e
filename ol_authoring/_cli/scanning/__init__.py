"""The work of `scan`: reading captured events, counting what they hold, and judging them by a policy."""
