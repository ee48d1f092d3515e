"""Takes out of an event what its policy keeps in. The event that was handed in is never changed."""
