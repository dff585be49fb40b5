"""Generates text with a pretrained GPT-2, which it downloads from Hugging Face (350 MB)."""

import jax
import jax.numpy as jnp
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MODEL = "distilbert/distilgpt2"
LAYERS, HEADS, NEW_TOKENS = 6, 12, 20


def next_token_scores(weights, tokens, length):
    """The model is causal, so what follows the first `length` tokens has no effect."""

    def dense(name, x):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(name, x):
        return jax.nn.standardize(x, epsilon=1e-5) * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][tokens] + weights["wpe.weight"][: len(tokens)]
    for layer in (f"h.{i}" for i in range(LAYERS)):
        projections = dense(f"{layer}.attn.c_attn", norm(f"{layer}.ln_1", x))
        query, key, value = jnp.split(projections.reshape(len(tokens), 3 * HEADS, -1), 3, axis=1)
        attended = jax.nn.dot_product_attention(query, key, value, is_causal=True)
        x += dense(f"{layer}.attn.c_proj", attended.reshape(x.shape))
        x += dense(f"{layer}.mlp.c_proj", jax.nn.gelu(dense(f"{layer}.mlp.c_fc", norm(f"{layer}.ln_2", x))))
    return weights["wte.weight"] @ norm("ln_f", x[length - 1])


@jax.jit
def generate(weights, prompt):
    def append(length, tokens):
        return tokens.at[length].set(next_token_scores(weights, tokens, length).argmax())

    return jax.lax.fori_loop(len(prompt), len(prompt) + NEW_TOKENS, append, jnp.pad(prompt, (0, NEW_TOKENS)))


tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
stored = load_file(hf_hub_download(MODEL, "model.safetensors"))
weights = {name.removeprefix("transformer."): array for name, array in stored.items()}
tokens = generate(weights, jnp.array(tokenizer.encode("The ship came into the harbour and").ids)).tolist()
print("tokens:", *tokens)
print(tokenizer.decode(tokens))
