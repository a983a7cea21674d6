"""ACUDL (Xi et al.) on the residuals of a linear prediction."""
