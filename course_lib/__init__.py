"""The subject of the course, written to be read: attention in NumPy, and models in torch.

Importing the package itself needs only the standard library.
"""

import sys

from course_lib import _old_names

sys.meta_path.insert(0, _old_names.OldNameImporter())  # before the imports that it has to see

from course_lib.counting import calculate_params  # noqa: E402

__all__ = ["calculate_params"]
_old_names.add_old_names(sys.modules[__name__])
