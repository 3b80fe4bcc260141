"""Names that must not repeat."""

from collections import Counter


class UniqueNames:
    """Numbers the second and later uses of a name: KLM868, KLM868_2, KLM868_3."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def __call__(self, wanted: str) -> str:
        name = wanted
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted}_{self._uses[wanted]}"
        self._uses[name] = 1
        return name
