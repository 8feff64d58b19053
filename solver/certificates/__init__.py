"""Proofs that solutions are shortest. `check.py` stands alone, and trusts nothing else here."""

from solver.certificates import check
from solver.certificates.making import CertificateMaker, NoProof, WrongSolution, warm_up

__all__ = ["CertificateMaker", "NoProof", "WrongSolution", "check", "warm_up"]
