"""The pictures and widgets of lesson 00."""

from course_kit.pictures.welcome.arrays import (
    axes_picture,
    broadcast_explorer,
    broadcast_picture,
    product_explorer,
    shares_explorer,
)
from course_kit.pictures.welcome.install import install_report
from course_kit.pictures.welcome.progress import progress_board
from course_kit.pictures.welcome.route import route_map, study_loop

__all__ = [
    "axes_picture", "broadcast_explorer", "broadcast_picture", "install_report",
    "product_explorer", "progress_board", "route_map", "shares_explorer", "study_loop",
]  # fmt: skip
