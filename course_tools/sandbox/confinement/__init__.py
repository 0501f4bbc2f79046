"""Restricts a worker's access to files, the network and other processes."""
