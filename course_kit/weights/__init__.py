"""Loads other projects' model files. GPT-2's NumPy weights load without torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
