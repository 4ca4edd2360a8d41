"""The stored formats of experiments, their audit, and the judge of their tasks. Imports no other part of Daypack."""
