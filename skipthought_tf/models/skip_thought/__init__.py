"""Skip-thought, as Kiros et al. and Tang et al. define it."""
