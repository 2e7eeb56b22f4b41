# The one list of public names.
from . import kernels as kernels
from .densities.compare import compare as compare
from .densities.comparison import Comparison as Comparison
from .densities.density import density as density
from .densities.fitted import Density as Density
from .entropy.maxent import MaxEnt as MaxEnt
from .entropy.maxent import maxent as maxent
from .estimators.classifier import ComparisonClassifier as ComparisonClassifier
from .estimators.selector import ScoreSelector as ScoreSelector
from .estimators.selector import score_func as score_func
from .estimators.transformer import ScoreTransformer as ScoreTransformer
from .files.read import read as read
from .inverse.batch import Batch as Batch
from .inverse.inversion import Inversion as Inversion
from .inverse.invert import invert as invert
from .inverse.joint import JointSelection as JointSelection
from .inverse.joint import select_jointly as select_jointly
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
