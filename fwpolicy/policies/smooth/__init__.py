"""The constrained EP-learner as published: treat with chance σ_β(ψ)."""
