"""The seams that take the `lineage_policy` keyword and note the blocks around each new object."""
