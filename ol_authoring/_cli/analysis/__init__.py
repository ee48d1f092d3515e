"""What the commands work out from rules and decisions: findings, snapshots and differences."""
