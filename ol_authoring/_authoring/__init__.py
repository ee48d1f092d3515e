"""The forms in which authors set a policy, and the order in which those layer."""
