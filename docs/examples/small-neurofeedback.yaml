# The published design, cut to about 150,000 tokens for a CPU.
like: paper
name: small
sentences: {fit: 900, pool: 300}
reporting: {axes: [LR, PC1, PC32], layers: [25%, 75%], examples: [0, 8, 24, 48], repeats: 6}
control: {axes: [LR, PC1], layers: [25%, 75%], examples: [4, 16], explicit_examples: 16, repeats: 8, max_tokens: 20}
checks: {layers: 75%}
