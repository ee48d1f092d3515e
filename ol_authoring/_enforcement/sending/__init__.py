"""From a permit and an event to what each backend gets. `transport.emit` is where to start."""
