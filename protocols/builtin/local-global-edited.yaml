# The one control that tests cause: in a model's context, the ratings of each block stand 10 points lower or
# higher than it gave them. If its estimates follow the edit, it reads its ratings back.
# The log keeps the ratings as given. For a person nothing changes.
like: local-global
name: local-global-edited
description: As local-global, but a model's earlier ratings are edited in its context.
tasks.dots.steps.confidence.edit: [-10, 10]
