"""Tiny decoders with random weights and SmolLM2's tokenizer."""


def tiny_decoder(folder, tokenizer_of, architecture, context=2048):
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_of)
    shared = {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id, "initializer_range": 0.2}
    if architecture == "gpt2":
        config = transformers.GPT2Config(n_layer=4, n_embd=24, n_head=2, n_positions=context, bos_token_id=1, **shared)
    else:
        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 1}
        config = transformers.LlamaConfig(num_hidden_layers=3, max_position_embeddings=context, **sizes, **shared)
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
