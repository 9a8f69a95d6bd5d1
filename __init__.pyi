from .generators.checks import InputError as InputError
from .sims.bound import Limits as Limits
from .sims.bound import Width as Width
from .sims.bound import declare as declare
