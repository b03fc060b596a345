"""Models behind a provider's API. A provider only translates; all policy is shared."""
