"""The table of methods."""

from app.flows.generator import Generator
from app.flows.paper.generator import PaperGenerator

METHODS: dict[str, type[Generator]] = {
    "gmm": PaperGenerator,
    "vine": PaperGenerator,
    "mvn": PaperGenerator,
}
