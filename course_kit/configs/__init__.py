"""Counts a model from a preset's name or from another tool's config file."""

from course_kit.configs.lookup import count_model
from course_kit.configs.presets import PRESETS

__all__ = ["PRESETS", "count_model"]
