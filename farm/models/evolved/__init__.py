"""A small neural network, found by genetic programming."""
