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


def tiny_vision_model(folder, tokenizer_of, architecture, template_has_bos=False):
    """Saves the weights, and returns the processor. Its tokenizer adds a BOS token, as Llama's and Gemma's do."""
    import torch
    import transformers

    marks = {"image_token": "<image>", "boi_token": "<boi>", "eoi_token": "<eoi>", "video_token": "<video>"}
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        tokenizer_of, extra_special_tokens=marks, bos_token="<|endoftext|>", add_bos_token=True
    )
    image, boi, eoi, video = tokenizer.convert_tokens_to_ids(list(marks.values()))
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    text = {**sizes, "vocab_size": len(tokenizer), "num_key_value_heads": 2, "initializer_range": 0.3}
    vision = {**sizes, "num_hidden_layers": 1, "image_size": 28, "patch_size": 7}
    square = {"height": 28, "width": 28}
    if architecture == "qwen2_vl":
        rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
        config = transformers.Qwen2VLConfig(
            text_config={**text, "rope_parameters": rope},
            vision_config={"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2},
            image_token_id=image,
            video_token_id=video,
            vision_start_token_id=boi,
        )

        class WithoutVideo(transformers.Qwen2VLProcessor):  # its video processor needs torchvision
            def check_argument_for_proper_class(self, name, argument):
                pass

        processor, mark = WithoutVideo(transformers.Qwen2VLImageProcessorPil(), tokenizer), "<boi><image><eoi>"
    elif architecture == "gemma3":
        config = transformers.Gemma3Config(
            text_config={**text, "head_dim": 16, "sliding_window": 16},
            vision_config=vision,
            mm_tokens_per_image=4,
            image_token_index=image,
            boi_token_index=boi,
            eoi_token_index=eoi,
        )
        images = transformers.Gemma3ImageProcessorPil(size=square)
        processor, mark = transformers.Gemma3Processor(images, tokenizer, image_seq_length=4), "<boi>"
    else:
        config = transformers.LlavaConfig(text_config=text, vision_config=vision, image_token_index=image)
        images = transformers.CLIPImageProcessorPil(size=square, crop_size=square)
        processor, mark = (
            transformers.LlavaProcessor(images, tokenizer, 7, "default", num_additional_image_tokens=1),
            "<image>",
        )
    processor.chat_template = (
        "{{ bos_token }}" * template_has_bos
        + "{% for m in messages %}{{ m.role }}: {% for c in m.content %}{{ c.text if c.type == 'text' else '"
        + mark
        + "' }}{% endfor %}\n{% endfor %}assistant:"
    )
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.float32).save_pretrained(folder)
    return processor
