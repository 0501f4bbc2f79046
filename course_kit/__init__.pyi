from .checking.notebook import check as check
from .checking.notebook import hint as hint
from .handing_in.panel import hand_in as hand_in
from .questions.notebook import practice as practice
from .self_study.calls import restore_starter as restore_starter
from .self_study.calls import show_guide as show_guide
from .self_study.calls import show_solution as show_solution
