"""From session folders to trials in arms: reading, the plan, exclusions and quality flags."""
