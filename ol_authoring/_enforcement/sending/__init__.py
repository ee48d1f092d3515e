"""From a permit and an event to what each backend gets.

Redaction begins before the adapter, whose secrets masker must see what it puts in, and is quick on what
is left. It finishes before the transport, as the client adds facets and renames datasets, and once more
behind a transformer.
"""
