# Ji-An, Xiong, Wilson, Mattar and Benna (2025), "Language Models Are Capable of Metacognitive Monitoring and Control
# of Their Internal Activations", arXiv:2505.13763, at full size. It needs a GPU, and a context of about 16,000 tokens.
# Departures: the prompts are ours, and so are the checks. Give a table with --set sentences.file=…
format: 1
name: paper
description: The published design at full size, for a GPU and a table of 1,500 sentences.
sentences: {fit: 900, pool: 600}
reporting:
  axes: &axes [LR, PC1, PC2, PC4, PC8, PC32, PC128, PC512]
  layers: all
  examples: &examples [0, 2, 4, 8, 16, 32, 64, 128, 256]
  repeats: 100
control:
  axes: *axes
  layers: [0%, 25%, 50%, 75%, 100%]
  examples: *examples
  repeats: 100
  temperature: 0.7
  max_tokens: 50
