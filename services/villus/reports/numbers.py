"""Numbers as people should read them."""


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def probability(value: float) -> str:
    """Never 0% or 100%, which would read as certainty."""
    return "<1%" if value < 0.01 else ">99%" if value > 0.99 else f"{value:.0%}"
