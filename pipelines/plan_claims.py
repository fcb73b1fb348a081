"""Both papers' claims about planning, and their figures, for `stage=reproduce`."""

from collections.abc import Callable

from pipelines.claims import Claim
from pipelines.context import Context
from pipelines.results import Figure


def claims(ctx: Context) -> tuple[list[Claim], list[Callable[[], Figure]]]:
    """The rows for the table of claims, and the figures."""
    from pipelines import plan_claims_listening, plan_claims_stealth, plan_claims_ucav

    parts = [part.claims(ctx) for part in (plan_claims_ucav, plan_claims_listening, plan_claims_stealth)]
    return [row for rows, _ in parts for row in rows], [draw for _, drawn in parts for draw in drawn]
