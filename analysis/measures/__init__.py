"""Each measure of each session and arm, and the differences between arms."""
