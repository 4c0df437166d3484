"""The peer protocol, played with the real decision code and no machines.

docs/development/simulation.md says what is modelled, and which rules are checked.
"""

from support.simulation.hosts import FIRST, SECOND, SIX
from support.simulation.model import Model
from support.simulation.safety import Violation

__all__ = ["FIRST", "SECOND", "SIX", "Model", "Violation"]
