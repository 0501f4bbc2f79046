"""The families, in a module for each topic. The registry finds every one by itself."""
