"""Seeded random JAX programs: views, reductions, products, updates and loops over a pool of values.

Every value is a small integer, whatever its type, so results are exact in any order of evaluation.
"""

import math
import random

import jax.numpy as jnp
import numpy as np
from jax import lax

TYPES = [np.float32] * 5 + [np.int32] * 2 + [np.int8, np.uint32, np.float16, np.float64, np.int64]
SIZES = [1, 2, 2, 3, 4, 4, 5, 6, 8, 12, 16, 17, 24, 33, 64, 70, 130, 300, 1100]
MAX_ELEMENTS = 700_000
COMBINERS = [jnp.sum, jnp.max, jnp.min]


def random_shape(rng, most):
    shape = []
    for _ in range(rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4])):
        shape.append(rng.choice([size for size in SIZES if size * math.prod(shape) <= most]))
    rng.shuffle(shape)
    return tuple(shape)


def make_program(seed):
    """Returns a function and its arguments."""
    rng = random.Random(seed)
    most = rng.choice([8, 30, 1000, 20_000, MAX_ELEMENTS])
    data = np.random.default_rng(seed)
    shapes = [random_shape(rng, most) for _ in range(3)]
    arguments = [data.integers(0, 8, rng.choice(shapes)).astype(rng.choice(TYPES)) for _ in range(4)]

    def function(*values):
        program = Generator(random.Random(seed), list(values), most)
        program.grow(program.rng.randint(3, 25))
        return [program.pool[-1], *(program.pick() for _ in range(program.rng.randint(0, 3)))]

    return function, arguments


def small(x):
    """Brings sums and products back to 0..7."""
    return (x.astype(np.int32) & 7).astype(x.dtype)


def wide(x):
    """A type in which sums are exact."""
    return x.astype(np.float32) if x.dtype in (np.int8, np.float16) else x


class Generator:
    def __init__(self, rng, pool, most, depth=0):
        self.rng, self.pool, self.most, self.depth = rng, pool, most, depth

    def grow(self, count):
        steps = [self.elementwise] * 5 + [self.view] * 3 + [self.normalize] * 2
        steps += [self.reduce, self.join, self.product, self.convolve, self.window, self.order]
        steps += [self.components, self.gather, self.scatter, self.update, self.convert]
        if self.depth < 2:
            steps += [self.loop, self.scan, self.branch]
        for _ in range(count):
            value = self.rng.choice(steps)(self.pick())
            if value.size <= max(4 * self.most, 64):
                self.pool.append(value)

    def pick(self):
        return self.rng.choice(self.pool[-3:] if self.rng.random() < 0.6 else self.pool)

    def axis(self, x):
        return self.rng.randrange(x.ndim)

    def shaped(self, shape, dtype):
        """Some value of the pool, reshaped, broadcast or repeated to fit."""
        same_size = [value for value in self.pool if value.size == math.prod(shape)]
        if same_size and self.rng.random() < 0.7:
            return self.rng.choice(same_size).reshape(shape).astype(dtype)
        kept = tuple(size if self.rng.random() < 0.6 else 1 for size in shape)
        return jnp.broadcast_to(jnp.resize(self.pick(), kept), shape).astype(dtype)

    def like(self, x):
        return self.shaped(x.shape, x.dtype)

    def indices(self, shape, size):
        """Some of them are out of range."""
        return self.shaped(shape, np.int32) * (size // 6 + 1) - 1

    def elementwise(self, x):
        y = self.like(x)
        ops = [
            lambda: small(x * y + 1),
            lambda: small(x + y),
            lambda: 7 - x,
            lambda: jnp.maximum(x, y),
            lambda: jnp.where(x < y, self.like(x), x),
            lambda: (x == y).astype(x.dtype),
            lambda: small(x + small(lax.broadcasted_iota(np.int32, x.shape, self.axis(x))).astype(x.dtype)),
        ]
        return self.rng.choice(ops if x.ndim else ops[:-1])()

    def convert(self, x):
        return x.astype(self.rng.choice(TYPES))

    def view(self, x):
        kind = self.rng.choice(["reshape", "reshape", "transpose", "transpose", "slice", "reverse", "broadcast"])
        if kind == "broadcast" or x.ndim == 0:
            axis = self.rng.randint(0, x.ndim)
            return jnp.broadcast_to(
                jnp.expand_dims(x, axis), (*x.shape[:axis], self.rng.randint(1, 6), *x.shape[axis:])
            )
        if kind == "transpose":
            return x.transpose(self.rng.sample(range(x.ndim), x.ndim))
        if kind == "reverse":
            return jnp.flip(x, self.axis(x))
        if kind == "slice":
            axis = self.axis(x)
            start = self.rng.randrange(x.shape[axis])
            limit = self.rng.randint(start + 1, x.shape[axis])
            return lax.slice_in_dim(x, start, limit, self.rng.choice([1, 1, 2, 3]), axis)
        shape = [x.size]
        for _ in range(self.rng.randint(0, 3)):
            factor = self.rng.choice([size for size in SIZES if shape[-1] % size == 0])
            shape[-1:] = [factor, shape[-1] // factor]
        self.rng.shuffle(shape)
        return x.reshape(shape)

    def some_axes(self, x):
        return tuple(axis for axis in range(x.ndim) if self.rng.random() < 0.5)

    def reduce(self, x):
        if x.ndim and self.rng.random() < 0.2:
            return small(self.rng.choice([jnp.argmax, jnp.argmin])(x, self.axis(x)))
        return small(self.rng.choice(COMBINERS)(wide(x), self.some_axes(x)))

    def normalize(self, x):
        axes = (-1,) if x.ndim and self.rng.random() < 0.6 else self.some_axes(x)
        total = small(self.rng.choice(COMBINERS)(wide(x), axes, keepdims=True))
        self.pool.append(total)
        return small(x + total.astype(x.dtype))

    def join(self, x):
        if x.ndim == 0:
            return jnp.stack([x, self.like(x), x])
        axis = self.axis(x)
        kind = self.rng.choice(["concatenate", "roll", "pad"])
        if kind == "concatenate":
            return jnp.concatenate([x, self.like(x)], axis)
        if kind == "roll":
            return jnp.roll(x, self.rng.randint(-2, 2), axis)
        edges = [(self.rng.randint(-1, 2), self.rng.randint(1, 2), self.rng.choice([0, 0, 1])) for _ in x.shape]
        return lax.pad(x, self.shaped((), x.dtype), edges)

    def components(self, x):
        """Takes a short last dimension apart, or makes one."""
        if x.ndim and x.shape[-1] <= 4:
            parts = [x[..., i] for i in range(x.shape[-1])]
            return jnp.stack([self.elementwise(self.rng.choice(parts)) for _ in parts], -1)
        return jnp.stack([self.elementwise(x) for _ in range(self.rng.randint(2, 4))], -1)

    def product(self, x):
        x = wide(x)
        axes = self.rng.sample(range(x.ndim), x.ndim)
        summed, batch = axes[: self.rng.choice([1, 1, 2])], axes[2 : self.rng.choice([2, 2, 3])]
        sizes = [x.shape[axis] for axis in summed + batch]
        sizes += random_shape(self.rng, max(self.most // math.prod(sizes), 1))[:2]
        places = self.rng.sample(range(len(sizes)), len(sizes))
        y = self.shaped([sizes[places.index(i)] for i in range(len(sizes))], x.dtype)
        dimensions = (summed, places[: len(summed)]), (batch, places[len(summed) : len(summed + batch)])
        return small(lax.dot_general(x, y, dimensions)) if x.size * y.size < 1e9 else x

    def convolve(self, x):
        if x.ndim < 3:
            return self.view(x)
        spatial = "HW"[: x.ndim - 2] if x.ndim <= 4 else None
        if spatial is None:
            return x
        layouts = ["".join(self.rng.sample(letters + spatial, x.ndim)) for letters in ("NC", "OI", "NC")]
        features = x.shape[layouts[0].index("C")]
        groups = self.rng.choice([size for size in (1, 1, 2, features) if features % size == 0])
        sizes = {
            "I": features // groups,
            "O": groups * self.rng.choice([1, 3, 20]),
            "H": 3,
            "W": self.rng.randint(1, 3),
        }
        kernel = self.shaped([sizes[letter] for letter in layouts[1]], np.float32)
        strides, input_dilation, dilation = ([self.rng.choice([1, 1, 2]) for _ in spatial] for _ in range(3))
        padding = [(self.rng.randint(2, 3), 2) for _ in spatial]
        x = x.astype(np.float32)
        return small(lax.conv_general_dilated(x, kernel, strides, padding, input_dilation, dilation, layouts, groups))

    def window(self, x):
        if x.ndim and self.rng.random() < 0.5:
            scan = self.rng.choice([lax.cumsum, lax.cummax])
            return small(scan(wide(x), self.axis(x), reverse=self.rng.random() < 0.3))
        window, strides = ([self.rng.randint(1, 3 if x.ndim < 4 else 2) for _ in x.shape] for _ in range(2))
        return small(lax.reduce_window(wide(x), wide(x).dtype.type(0), lax.add, window, strides, "SAME"))

    def order(self, x):
        if x.ndim == 0:
            return x
        if self.rng.random() < 0.4:
            return small(lax.top_k(x, min(self.rng.randint(1, 5), x.shape[-1]))[self.rng.randint(0, 1)])
        return lax.sort((x, self.like(x), self.like(x)), self.axis(x), num_keys=self.rng.randint(1, 2))[2]

    def gather(self, x):
        if x.ndim == 0:
            return x
        axis = self.axis(x)
        kind = self.rng.choice(["take", "along", "slice"])
        if kind == "take":
            return jnp.take(x, self.indices(random_shape(self.rng, 70)[:2], x.shape[axis]), axis, mode="clip")
        if kind == "along":
            return jnp.take_along_axis(x, self.indices(x.shape, x.shape[axis]), axis, mode="clip")
        return lax.dynamic_slice_in_dim(x, self.indices((), x.shape[axis]), self.rng.randint(1, x.shape[axis]), axis)

    def scatter(self, x):
        if x.ndim == 0:
            return x
        axis = self.axis(x)
        where = (slice(None),) * axis + (self.indices((self.rng.choice([1, 3, 40]),), x.shape[axis]),)
        target = wide(x).at[where]
        return small(self.rng.choice([target.add, target.max])(self.like(wide(x)[where]), mode="drop"))

    def update(self, x):
        sizes = [self.rng.choice([size, self.rng.randint(1, size)]) for size in x.shape]
        if self.rng.random() < 0.5:
            starts = [self.indices((), size) for size in x.shape]
        else:
            starts = [np.int32(self.rng.randint(0, 2)) for _ in x.shape]
        return lax.dynamic_update_slice(x, self.shaped(sizes, x.dtype), starts)

    def region(self, seed, arguments, results):
        """JAX may trace a region more than once, so each starts from its own seed."""
        inner = Generator(random.Random(seed), [*self.pool, *arguments], self.most, self.depth + 1)
        inner.grow(inner.rng.randint(1, 6))
        changes = [inner.elementwise, inner.elementwise, inner.update, inner.like, lambda x: x]
        changes.append(lambda x: inner.components(x) if x.ndim and x.shape[-1] <= 4 else x)
        return [inner.rng.choice(changes)(result) for result in results]

    def loop(self, x):
        seed = self.rng.random()

        def body(i, carried):
            return self.region(seed, [small(i), *carried], carried)

        rounds = self.rng.choice([0, 1, 2, 3, self.shaped((), np.int32)])
        results = lax.fori_loop(0, rounds, body, [x, self.like(x), self.pick()])
        self.pool.extend(results[1:])
        return results[0]

    def scan(self, x):
        if x.ndim == 0 or len(x) > 70:
            return x
        seed = self.rng.random()

        def step(carried, row):
            return tuple(self.region(seed, [carried, row], [carried, row]))

        last, rows = lax.scan(step, self.like(x[0]), x, reverse=self.rng.random() < 0.3)
        self.pool.append(last)
        return rows

    def branch(self, x):
        seeds = [self.rng.random() for _ in range(self.rng.randint(2, 3))]
        branches = [lambda *values, seed=seed: self.region(seed, values, values) for seed in seeds]
        results = lax.switch(self.shaped((), np.int32) % 3, branches, x, self.pick())
        self.pool.append(results[1])
        return results[0]
