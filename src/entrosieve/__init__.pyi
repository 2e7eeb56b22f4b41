# The one list of public names.
from . import kernels as kernels
from .inverse.inversion import Inversion as Inversion
from .inverse.invert import invert as invert
from .inverse.plan import Plan as Plan
from .inverse.plan import plan as plan
from .inverse.select import select as select
from .inverse.selection import Selection as Selection
from .inverse.selection import load as load
from .scores.ranks import mid_distribution as mid_distribution
from .scores.ranks import mid_quantile as mid_quantile
from .scores.ranks import mid_ranks as mid_ranks
from .scores.ranks import rank_scores as rank_scores
from .screening.marker_table import Markers as Markers
from .screening.markers import markers as markers
from .screening.screen import screen as screen
from .screening.screening import Screening as Screening

__version__: str
