"""The table of methods."""

from app.flows.generator import Generator
from app.flows.motion.generator import MotionGenerator
from app.flows.paper.generator import PaperGenerator

METHODS: dict[str, type[Generator]] = {
    "motion": MotionGenerator,
    "gmm": PaperGenerator,
    "vine": PaperGenerator,
    "mvn": PaperGenerator,
}
