# A first look at the paradigm of Ji-An, Xiong, Wilson, Mattar and Benna (2025), arXiv:2505.13763.
# It is far too small for a result, and needs only the model.
format: 1
name: quick
description: Reporting and control on generated sentences, in under 80,000 tokens.
sentences: {fit: 200, pool: 120}
reporting: {axes: [LR, PC1], layers: [25%, 50%, 75%], examples: [0, 4, 8, 16, 32], repeats: 4}
control: {axes: LR, layers: [50%, 100%], examples: [2, 8], explicit_examples: 8, repeats: 4, max_tokens: 16}
