"""What a relation compares."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attribute:
    """A column of the table, with all that was fixed about it at creation."""

    name: str
    type: str
    nominal: bool = False

    low: str | None = None
    high: str | None = None
    """The ends of the scale, as exact decimals. Dates and times are in microseconds."""

    long: bool = False
    """Whether some value has more digits than a double holds."""

    cuts: tuple[float, ...] | None = None
    """The upper ends of all its bins but the last."""

    ranks: tuple[str, ...] | None = None
    """Its text values from worst to best."""

    descending: bool = False
    """Whether less is better."""

    parts: tuple[Attribute, ...] = ()
    """The membership and non-membership columns of an intuitionistic fuzzy attribute."""

    @property
    def columns(self) -> list[str]:
        return [part.name for part in self.parts] or [self.name]

    @property
    def is_plain_double(self) -> bool:
        """Whether the column can be read as it stands."""
        return self.type == "DOUBLE" and not (self.nominal or self.ranks)
