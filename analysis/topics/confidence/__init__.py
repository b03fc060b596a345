"""Whether confidence follows accuracy from trial to trial."""
