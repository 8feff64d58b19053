"""Proofs that no solution is shorter. `check.py` stands alone, and trusts nothing else here."""

from solver.certificates import check
from solver.certificates.making import (
    CertificateMaker,
    NoProof,
    WrongSolution,
    opening,
    proves,
    warm_up,
)

__all__ = ["CertificateMaker", "NoProof", "WrongSolution", "check", "opening", "proves", "warm_up"]
