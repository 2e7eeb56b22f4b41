# The one list of public names.
from . import kernels as kernels
from . import noise as noise
from .densities.compare.method import compare as compare
from .densities.compare.result import Comparison as Comparison
from .densities.density.atoms import DensityWithAtoms as DensityWithAtoms
from .densities.density.method import density as density
from .densities.density.result import Density as Density
from .entropy.maxent import MaxEnt as MaxEnt
from .entropy.maxent import maxent as maxent
from .estimators.classifier import ComparisonClassifier as ComparisonClassifier
from .estimators.selector import ScoreSelector as ScoreSelector
from .estimators.selector import score_func as score_func
from .estimators.transformer import ScoreTransformer as ScoreTransformer
from .files.read import read as read
from .inverse.invert.method import invert as invert
from .inverse.invert.result import Inversion as Inversion
from .inverse.planning.joint import JointSelection as JointSelection
from .inverse.planning.joint import select_jointly as select_jointly
from .inverse.planning.plan import Plan as Plan
from .inverse.planning.plan import plan as plan
from .inverse.select.method import select as select
from .inverse.select.result import Selection as Selection
from .inverse.select.storage import load as load
from .inverse.stacks.result import Batch as Batch
from .scores.ranks import mid_distribution as mid_distribution
from .scores.ranks import mid_quantile as mid_quantile
from .scores.ranks import mid_ranks as mid_ranks
from .scores.ranks import rank_scores as rank_scores
from .screening.markers.method import markers as markers
from .screening.markers.result import Markers as Markers
from .screening.screen.method import screen as screen
from .screening.screen.relations import Relations as Relations
from .screening.screen.result import Screening as Screening

__version__: str
