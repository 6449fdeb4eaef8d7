"""Genetic programming over the structure and the weights of a neural network."""
