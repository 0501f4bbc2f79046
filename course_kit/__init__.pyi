from .checking.notebook import check as check
from .checking.notebook import hint as hint
