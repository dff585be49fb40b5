"""Writes a model, its 129 MiB of weights and an input into the folder `files`, beside this script."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from safetensors.numpy import save_file


def predict(weights: dict[str, jax.Array], tokens: jax.Array) -> jax.Array:
    return jnp.tanh(weights["embedding"][tokens] @ weights["output"])


def main() -> None:
    generator = np.random.default_rng(0)
    weights = {
        "embedding": generator.standard_normal((32768, 1024), np.float32),
        "output": generator.standard_normal((1024, 256), np.float32) / 32,
    }
    tokens = generator.integers(32768, size=8, dtype=np.int32)

    folder = Path(__file__).parent / "files"
    folder.mkdir(exist_ok=True)
    (folder / "model.jax").write_bytes(jax.export.export(jax.jit(predict))(weights, tokens).serialize())
    save_file(weights, folder / "weights.safetensors")
    np.save(folder / "tokens.npy", tokens)


if __name__ == "__main__":
    main()
