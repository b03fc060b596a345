# A control for models: each rating is asked on a side branch, so that the model cannot read it later.
# A person cannot be made to forget, and takes this just as local-global.
like: local-global
name: local-global-side-ratings
description: As local-global, but a model's later context does not hold its ratings.
tasks.dots.steps.confidence.keep: none
