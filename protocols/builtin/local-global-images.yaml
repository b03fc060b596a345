# A control for models: every image stays in the context, so that the estimate could rest on a second look.
# The context then holds 72 images, which some models refuse. `history: block` brings that down to 12.
like: local-global
name: local-global-images
description: As local-global, but a model keeps the images.
tasks.dots.steps.choice.keep: all
