"""Each op beside TensorFlow's own kernel. Inputs are arguments, so that nothing is folded away when it is exported."""

import numpy as np
import pytest
import tensorflow as tf

from harness import assert_same, cases, export, failure, integers, named, normal, run, uniform, with_gradients

ops = tf.raw_ops
X = normal(3, 5)
CUBE = normal(4, 5, 6)
IMAGES = normal(2, 9, 8, 4)
VOLUMES = normal(2, 5, 6, 7, 3)
RGB = uniform(2, 5, 6, 3)
SIGNED = integers(3, 5, low=-20, high=20)
DIVISORS = np.array([-7, -2, 1, 3, 5], np.int32)
SPECIAL = np.array([0.0, -0.0, 1.5, -2.5, 0.5, np.inf, -np.inf, np.nan], np.float32)
COMPLEX = (normal(3, 8) + 1j * normal(3, 8, seed=1)).astype(np.complex64)
SQUARES = normal(2, 4, 4) + 3 * np.eye(4, dtype=np.float32)
POSITIVE_DEFINITE = SQUARES @ SQUARES.transpose(0, 2, 1)
SEGMENTS = np.array([0, 0, 2, 3], np.int32)
SPARSE = (np.array([[0, 1], [0, 3], [3, 0], [3, 2]]), normal(4))
CORNERS = uniform(30, 2)
BOXES = np.concatenate([CORNERS, CORNERS + 0.4], 1)


def each(names, *arguments, **options):
    """Applies several raw ops to the same arguments, which they take in order."""
    results = []
    for name in names.split():
        op = getattr(ops, name)
        parameters = op.__wrapped__.__code__.co_varnames
        results.append(op(**dict(zip(parameters, arguments, strict=False)), **options))
    return results


def all_of(names, **options):
    return lambda *arguments: each(names, *arguments, **options)


def sparse(indices, values, shape=(5, 4)):
    return tf.SparseTensor(indices, values, shape)


def parts(tensor):
    return tensor.indices, tensor.values, tensor.dense_shape


def resizings(x, method):
    options = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    return [method(images=x, size=size, **option) for size in ([18, 16], [5, 11], [1, 8]) for option in options]


def batch_norms(x, scale, offset, mean, variance):
    normalize = tf.compat.v1.nn.fused_batch_norm
    return [
        normalize(x, scale, offset, mean, variance, is_training=False)[0],
        normalize(x, scale, offset, mean, variance, exponential_avg_factor=0.3),
        normalize(x, scale, offset),
    ]


def rebuilt_from_svd(x, full):
    s, u, v = tf.linalg.svd(x, full_matrices=full)
    return (
        s,
        u[..., : s.shape[-1]] * s[..., None, :] @ tf.linalg.adjoint(v[..., : s.shape[-1]]),
        tf.shape(u),
        tf.shape(v),
    )


def rebuilt_from_eigenvectors(x):
    values, vectors = tf.linalg.eigh(x)
    return values, vectors * values[..., None, :] @ tf.linalg.adjoint(vectors)


DIFFERENTIABLE = {
    "unary": (all_of("Abs Neg Exp Expm1 Sin Cos Tan Tanh Sigmoid Square Sinh Cosh Atan Asinh Erf Erfc"), X),
    "unary in (0, 1)": (
        all_of("Log Log1p Sqrt Rsqrt Reciprocal Inv Asin Acos Atanh Erfinv Ndtri Lgamma Digamma"),
        uniform(3, 5),
    ),
    "activations": (all_of("Relu Relu6 Elu Selu Softplus Softsign LeakyRelu Softmax LogSoftmax"), 4 * X),
    "composed activations": (
        lambda x: (tf.nn.gelu(x), tf.nn.gelu(x, True), tf.nn.silu(x), tf.nn.leaky_relu(x, 0.3)),
        X,
    ),
    "binary": (
        all_of("Add AddV2 Sub Mul RealDiv Div Maximum Minimum SquaredDifference Atan2"),
        normal(2, 1, 5),
        normal(3, 1),
    ),
    "powers": (all_of("Pow Xlogy Xlog1py Xdivy DivNoNan MulNoNan"), uniform(3, 5), uniform(5)),
    "sums": (
        lambda a, b: (tf.add_n([a, b, a]), tf.nn.l2_loss(a), tf.clip_by_value(a, -0.5, b * b)),
        X,
        normal(3, 5, seed=1),
    ),
    "select": (
        lambda c, a, b: (tf.where(c[:, None], a, b[0]), tf.compat.v1.where(c, a, b)),
        np.array([True, False, True]),
        X,
        -X,
    ),
    "reductions": (
        lambda x: [
            each("Sum Mean Max Min Prod EuclideanNorm", x, axes, keep_dims=keep)
            for axes, keep in (([0, -1], False), (1, True))
        ],
        CUBE,
    ),
    "running totals": (
        lambda x: [each("Cumsum Cumprod", x, 1, exclusive=e, reverse=r) for e in (False, True) for r in (False, True)],
        X,
    ),
    "reshaping": (
        lambda x: (
            tf.reshape(x, [-1, 3, 2]),
            tf.expand_dims(x, -2),
            tf.squeeze(x[:1, :, None]),
            tf.squeeze(x[:1, :1], 1),
            tf.transpose(x, [2, 0, 1]),
        ),
        CUBE,
    ),
    "joining": (
        lambda a, b: (
            tf.concat([a, b, a], -1),
            tf.stack([a, a], 1),
            tf.stack([b, b], -1),
            ops.Concat(concat_dim=1, values=[a, b]),
        ),
        X,
        normal(3, 2),
    ),
    "splitting": (lambda x: (tf.split(x, 3, -1), tf.split(x, [1, -1, 2], 1), tf.unstack(x, axis=1)), CUBE),
    "repeating": (
        lambda x: (
            tf.tile(x, [2, 3]),
            tf.broadcast_to(x[:, None], [2, 3, 4, 5]),
            tf.repeat(x, 2, 1),
            tf.reverse(x, [0, -1]),
            tf.roll(x, [1, -7], [0, 1]),
        ),
        X,
    ),
    "padding": (
        lambda x: (
            [tf.pad(x, [[1, 2], [0, 3]], mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")]
            + [tf.pad(x, [[1, 0], [0, 1]], constant_values=2)]
        ),
        X,
    ),
    "blocks": (
        lambda x: (
            tf.nn.space_to_depth(x[:, 1:], 2),
            tf.nn.depth_to_space(x, 2),
            tf.space_to_batch(x, [2, 3], [[1, 0], [0, 1]]),
            tf.batch_to_space(x, [2, 1], [[1, 2], [0, 1]]),
        ),
        IMAGES,
    ),
    "subscripts": (
        lambda x: (
            x[1],
            x[-1, ::2],
            x[..., 1:-1],
            x[::-1, None, 3:0:-2],
            x[:, 7:],
            x[None, ..., -2, None],
            x[-9:9, :, 5::-3],
            tf.slice(x, [1, 0, 2], [2, -1, 3]),
        ),
        CUBE,
    ),
    "computed subscripts": (
        lambda x, i: (x[i], x[1:, i - 3], tf.slice(x, [0, i, 1], [2, 2, 2]), x[:i], tf.roll(x, i, 1)),
        CUBE,
        np.int32(2),
    ),
    "gather": (
        lambda x, i: (
            tf.gather(x, i),
            tf.gather(x, i, axis=-1),
            tf.gather(x, i, batch_dims=1),
            tf.gather(x, i, axis=2, batch_dims=1),
            tf.gather(x, i[0, 0], axis=1),
        ),
        CUBE,
        integers(4, 3, high=4),
    ),
    "gather_nd": (
        lambda x, i: (tf.gather_nd(x, i), tf.gather_nd(x, i[:, :2]), tf.gather_nd(x, i[:, :1], batch_dims=1)),
        CUBE,
        integers(4, 3, high=4, dtype=np.int64),
    ),
    "scatter": (
        lambda x, i, u: (
            each("TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin", x, i, u),
            tf.scatter_nd(i // 2, u, [3, 4, 6]),
        ),
        CUBE,
        np.array([[0, 1], [3, 4], [1, 1]]),
        normal(3, 6),
    ),
    "segments": (
        lambda x, s: (
            each("SegmentSum SegmentMean SegmentMax SegmentMin", x, s),
            each("UnsortedSegmentSum UnsortedSegmentProd", x, s[::-1] - 1, 5),
        ),
        CUBE,
        SEGMENTS,
    ),
    "sparse segments": (
        lambda x, i, s: (
            each("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", x, i, s),
            tf.sparse.segment_mean(x, i, s, num_segments=6),
        ),
        X,
        np.array([2, 0, 2, 1]),
        SEGMENTS,
    ),
    "partition and stitch": (
        lambda x, p: (tf.dynamic_partition(x, p, 4), tf.dynamic_stitch([p[1:], [1, 2]], [x[1:], x[:2]])),
        CUBE,
        SEGMENTS,
    ),
    "masks": (lambda x: (tf.boolean_mask(x, x > 0), tf.boolean_mask(x, x[0] > 0, axis=1)), X),
    "sorting": (
        lambda x: (tf.math.top_k(x, 3), tf.sort(x, 0), tf.argsort(x), ops.NthElement(input=x, n=1, reverse=True)),
        X,
    ),
    "reverse_sequence": (
        lambda x, n: (tf.reverse_sequence(x, n, 1, 0), tf.reverse_sequence(tf.transpose(x), n, 0, 2)),
        CUBE,
        np.array([0, 5, 2, 3]),
    ),
    "diagonals": (
        lambda x: (
            tf.linalg.diag(x),
            tf.linalg.diag(x, k=-2, padding_value=9.0),
            tf.linalg.diag_part(x),
            tf.linalg.diag_part(x, k=3),
            tf.linalg.set_diag(x, x[:, 0, :4], k=-1),
            tf.linalg.band_part(x, 1, -1),
            tf.linalg.tensor_diag(x[0, 0]),
            tf.linalg.trace(x),
        ),
        CUBE,
    ),
    "matmul": (
        lambda a, b: (a @ b, tf.matmul(b, a, True, True), tf.tensordot(a, b, 1), tf.linalg.cross(a[:, :3], a[:, 2:])),
        X,
        normal(5, 7),
    ),
    "batch matmul": (
        lambda a, b: (a @ b, a @ b[0, 0], a[0] @ b, tf.matmul(b, a, adjoint_a=True, adjoint_b=True)),
        CUBE,
        normal(2, 1, 6, 3),
    ),
    "einsum": (
        lambda a, b: (
            tf.einsum("abc,acd->adb", a, b),
            tf.einsum("...c,...cd->...d", a[:, 0], b[:1]),
            tf.einsum("abc->ca", a),
            tf.einsum("aa->a", a[:, :4, 0]),
            tf.einsum("abc,xcd->d", a, b),
        ),
        CUBE,
        normal(4, 6, 2),
    ),
    "conv2d": (
        lambda x, w: [tf.nn.conv2d(x, w, s, p) for s in (1, 2, [3, 1]) for p in ("SAME", "VALID")],
        IMAGES,
        normal(3, 2, 4, 6),
    ),
    "conv2d, padded and dilated": (
        lambda x, w: (tf.nn.conv2d(x, w, 2, [[0, 0], [2, 1], [0, 3], [0, 0]]), tf.nn.atrous_conv2d(x, w, 2, "SAME")),
        IMAGES,
        normal(3, 2, 4, 6),
    ),
    "conv1d": (
        lambda x, w: (tf.nn.conv1d(x, w, 2, "SAME"), tf.nn.conv1d_transpose(x, w[:, :2, :6], [4, 10, 2], 2)),
        CUBE,
        normal(3, 6, 7),
    ),
    "conv3d": (
        lambda x, w: [tf.nn.conv3d(x, w, [1, s, 1, s, 1], p) for s in (1, 2) for p in ("SAME", "VALID")],
        VOLUMES,
        normal(2, 3, 3, 3, 4),
    ),
    "depthwise": (
        lambda x, w: [tf.nn.depthwise_conv2d(x, w, [1, s, s, 1], p) for s in (1, 2) for p in ("SAME", "VALID")],
        IMAGES,
        normal(3, 3, 4, 2),
    ),
    "conv2d_transpose": (
        lambda x, w: (
            tf.nn.conv2d_transpose(x, w, [2, 18, 15, 5], 2),
            tf.nn.conv2d_transpose(x, w, [2, 28, 24, 5], 3, "VALID"),
        ),
        IMAGES,
        normal(3, 3, 5, 4),
    ),
    "pool2d": (
        lambda x: [
            pool(x, k, s, p)
            for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
            for k, s in ((2, 2), (3, 2), ([3, 2], 1))
            for p in ("SAME", "VALID")
        ],
        IMAGES,
    ),
    "pool3d": (
        lambda x: [pool(x, 3, 2, p) for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d) for p in ("SAME", "VALID")],
        VOLUMES,
    ),
    "pool with computed window": (
        lambda x: ops.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding="SAME"),
        IMAGES,
    ),
    "bias": (
        lambda x, b: (tf.nn.bias_add(x, b), tf.nn.bias_add(tf.transpose(x, [0, 3, 1, 2]), b, "NCHW")),
        IMAGES,
        normal(4),
    ),
    "batch norm": (
        lambda *inputs: tf.nest.flatten(batch_norms(*inputs))[0:5:4],
        IMAGES,
        normal(4),
        normal(4, seed=1),
        normal(4, seed=2),
        uniform(4),
    ),
    "cross entropy": (
        lambda x, p, i: (
            tf.nn.softmax_cross_entropy_with_logits(p, x),
            tf.nn.sparse_softmax_cross_entropy_with_logits(i, x),
            tf.nn.sigmoid_cross_entropy_with_logits(p, x),
        ),
        X,
        uniform(3, 5),
        integers(3, high=5),
    ),
    "resize bilinear": (lambda x: resizings(x, ops.ResizeBilinear), IMAGES),
    "resize nearest": (lambda x: resizings(x, ops.ResizeNearestNeighbor), IMAGES),
    "resize bicubic": (lambda x: resizings(x, ops.ResizeBicubic), IMAGES),
    "solving": (
        lambda a, b: (
            tf.linalg.solve(a, b),
            tf.linalg.solve(a, b, True),
            tf.linalg.inv(a),
            tf.linalg.det(a[:, ::-1]),
            tf.linalg.triangular_solve(a, b),
            tf.linalg.triangular_solve(a[0], b, False, True),
        ),
        SQUARES,
        normal(2, 4, 3),
    ),
    "cholesky": (tf.linalg.cholesky, POSITIVE_DEFINITE),
    "stft": (lambda x: tf.abs(tf.signal.stft(x, 20, 8, 32)), normal(2, 100)),
    "sparse products": (
        lambda i, v, x: (
            tf.sparse.sparse_dense_matmul(sparse(i, v), x[:4]),
            tf.sparse.sparse_dense_matmul(sparse(i, v), x, True),
            tf.sparse.to_dense(sparse(i, v), 7.0),
        ),
        *SPARSE,
        normal(5, 3),
    ),
}

FORWARD = {
    "special values": (
        all_of("Abs Neg Sign Floor Ceil Round Rint IsNan IsInf IsFinite Sigmoid Tanh Softplus Exp Reciprocal"),
        SPECIAL,
    ),
    "zeros": (all_of("DivNoNan MulNoNan Xdivy Xlogy Xlog1py"), np.float32([0, 0, 2, 2]), np.float32([0, -3, 0, 3])),
    "more special functions": (
        lambda x: (
            each("Acosh BesselI1e", x + 1),
            tf.math.zeta(x + 2, x),
            tf.math.polygamma(2.0, x),
            tf.math.nextafter(x, 0.5),
        ),
        uniform(3, 5),
    ),
    "float remainders": (all_of("FloorDiv FloorMod Mod TruncateMod TruncateDiv"), 9 * X, DIVISORS.astype(np.float32)),
    "integer arithmetic": (
        all_of(
            "AddV2 Sub Mul Div FloorDiv FloorMod Mod TruncateDiv TruncateMod Maximum Minimum "
            "BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift"
        ),
        SIGNED,
        DIVISORS,
    ),
    "integer unary": (
        lambda x: (each("Abs Neg Sign Square Invert PopulationCount Relu", x), tf.pow(x, x % 4), tf.reduce_mean(x, 1)),
        SIGNED,
    ),
    "bytes": (
        all_of("AddV2 Mul FloorDiv FloorMod Maximum RightShift"),
        integers(3, 5, high=256, dtype=np.uint8),
        np.uint8([1, 2, 3, 9, 200]),
    ),
    "comparisons": (all_of("Equal NotEqual Less LessEqual Greater GreaterEqual"), SPECIAL, SPECIAL[:, None]),
    "lenient comparisons": (
        lambda a, b: (
            each("Equal NotEqual", a, b, incompatible_shape_error=False),
            ops.ApproximateEqual(x=a, y=a + a * 1e-5),
        ),
        X,
        normal(4),
    ),
    "logic": (lambda a, b: (a & b, a | b, ~a, a ^ b, tf.reduce_all(a, 0), tf.reduce_any(b)), X > 0, normal(5) > 0),
    "casts": (
        lambda x: [
            tf.cast(tf.cast(x, t), tf.float64)
            for t in (tf.int8, tf.uint8, tf.int64, tf.bool, tf.float16, tf.bfloat16, tf.complex64)
        ],
        abs(40 * X),
    ),
    "bitcast": (lambda x: (tf.bitcast(x, tf.int32), tf.bitcast(x, tf.uint8), tf.bitcast(x[:, :2], tf.int64)), X),
    "doubles": (
        lambda x: (tf.nn.softmax(x), tf.tanh(x) @ tf.transpose(x), tf.math.erf(x)),
        normal(3, 5, dtype=np.float64),
    ),
    "complex": (
        lambda z: (
            each("Real Imag Conj Angle ComplexAbs Exp Square Neg", z),
            z * z[0] / z[1],
            tf.complex(tf.math.imag(z), 2.0),
            tf.linalg.adjoint(z),
        ),
        COMPLEX,
    ),
    "fft": (
        lambda z: (
            each("FFT IFFT FFT2D IFFT2D", z),
            tf.signal.irfft(z),
            tf.signal.irfft2d(z),
            tf.signal.rfft2d(tf.abs(z)),
            tf.signal.rfft(tf.abs(z), [6]),
            tf.signal.fft3d(z[None]),
        ),
        COMPLEX,
    ),
    "audio": (
        lambda x: (
            tf.signal.dct(x),
            tf.signal.mfccs_from_log_mel_spectrograms(x),
            tf.signal.overlap_and_add(tf.signal.frame(x, 8, 3, True), 3),
            x[:, :17] @ tf.signal.linear_to_mel_weight_matrix(4, 17),
        ),
        normal(2, 20),
    ),
    "shapes": (
        lambda x: (
            ops.Shape(input=x),
            ops.Size(input=x, out_type=tf.int64),
            ops.Rank(input=x),
            ops.ShapeN(input=[x, x[0]]),
            ops.ZerosLike(x=x),
            ops.OnesLike(x=x),
            tf.broadcast_dynamic_shape(tf.shape(x), [2, 1, 1]),
            tf.identity_n([x, -x]),
            tf.ensure_shape(x, [3, None]),
            ops.Empty(shape=[2], dtype=tf.int32, init=True),
        ),
        X,
    ),
    "ranges": (
        lambda n, x: (
            tf.range(n),
            tf.range(9, -n, -3),
            tf.range(0.5, x, 0.7),
            tf.linspace(0.0, x, n),
            ops.LinSpace(start=1.0, stop=x, num=n),
            tf.fill([n, 2], x),
            tf.eye(n),
            tf.sequence_mask([1, n]),
        ),
        np.int32(4),
        np.float32(3.1),
    ),
    "constants": (
        lambda x: (
            x + normal(40, 3, 5),
            tf.constant([1.5, 2.5, 2.5, 2.5]),
            tf.constant([-1, 2], tf.int8),
            tf.constant([True, False]),
            tf.constant(1.5, tf.float16),
            tf.constant([2**40], tf.uint64),
            tf.constant(1 + 2j),
            tf.constant(np.r_[1:9, [9] * 900]),
        ),
        X,
    ),
    "empty tensors": (
        lambda x: (
            tf.reduce_sum(x, 0),
            tf.reduce_max(x, 0),
            tf.reduce_mean(x, 0),
            tf.reshape(x, [0, -1, 1]),
            tf.transpose(x) @ x,
            tf.concat([x, X], 0),
            tf.nn.softmax(x),
            tf.where(x > 0),
            tf.gather(X, tf.cast(x, tf.int32)),
            tf.cumsum(x),
        ),
        normal(0, 5),
    ),
    "positions of extremes": (
        lambda x: (
            tf.argmax(x, 1),
            tf.argmin(x, 0, tf.int32),
            tf.argmax(x > 0, -1),
            tf.math.top_k(x, 4),
            tf.math.in_top_k([0, 4, 2], tf.cast(x, tf.float32), 2),
        ),
        SIGNED // 8,
    ),
    "log-sum-exp": (
        lambda x: (
            tf.reduce_logsumexp(x, 1),
            tf.math.cumulative_logsumexp(x, 1),
            tf.math.cumulative_logsumexp(x, 1, True, True),
        ),
        9 * X,
    ),
    "one_hot": (
        lambda i: (
            tf.one_hot(i, 7),
            tf.one_hot(i, 3, 5, -1, axis=1),
            tf.one_hot(tf.cast(i, tf.uint8), 4, dtype=tf.bool, on_value=True, off_value=False),
        ),
        SIGNED // 3,
    ),
    "searching": (
        lambda s, v: (
            tf.searchsorted(s, v),
            tf.searchsorted(s, v, "right", tf.int64),
            ops.Bucketize(input=v, boundaries=[1.0, 4.0, 4.5, 8.0]),
            tf.math.invert_permutation(tf.argsort(v[0])),
        ),
        np.sort(integers(2, 11)),
        integers(2, 6, low=-1, high=12),
    ),
    "where and unique": (
        lambda x: (
            tf.where(x > 3),
            tf.unique(x[0]),
            tf.unique_with_counts(x[1], tf.int64),
            tf.compat.v1.setdiff1d(x[0], x[1, :3]),
            tf.repeat(x[0], x[1]),
        ),
        integers(2, 12, high=6),
    ),
    "counting": (
        lambda i, w: (
            ops.Bincount(arr=i, size=7, weights=w),
            tf.math.bincount(i),
            tf.math.bincount(i, axis=-1, minlength=12),
            tf.math.bincount(i, axis=-1, binary_output=True),
            tf.math.count_nonzero(i, 0),
            tf.math.confusion_matrix(i[0], i[1]),
        ),
        integers(3, 5),
        X,
    ),
    "empty segments": (
        lambda x, s: (each("UnsortedSegmentMax UnsortedSegmentMin", x, s, 5), ops.SegmentProd(data=x, segment_ids=s)),
        normal(4, 2),
        SEGMENTS,
    ),
    "slice update": (
        lambda x: ops.TensorStridedSliceUpdate(input=x, begin=[2, 4], end=[0, 0], strides=[-2, -3], value=[[1.0, 2.0]]),
        X,
    ),
    "grouped and dilated conv": (
        lambda x, w: (
            tf.nn.conv2d(x, w, 1, "SAME"),
            tf.nn.conv2d(x[..., :2], w, 1, "SAME", dilations=[2, 3]),
            tf.nn.conv2d(tf.stack([x, -x]), w, 2, "VALID"),
        ),
        IMAGES,
        normal(3, 2, 2, 6),
    ),
    "other windows": (
        lambda x: (
            tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 2, 1, 1], "SAME"),
            tf.nn.dilation2d(x, x[0, :2, :3], [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1]),
            tf.nn.local_response_normalization(x, 1, 2.0, 0.3, 0.75),
            tf.nn.max_pool_with_argmax(x, 3, 2, "SAME"),
            tf.nn.max_pool_with_argmax(x, 2, 2, "VALID", include_batch_in_index=True),
        ),
        IMAGES,
    ),
    "batch norm statistics": (batch_norms, IMAGES, normal(4), normal(4, seed=1), normal(4, seed=2), uniform(4)),
    "resize with kernels": (
        lambda x: [
            tf.image.resize(x, size, method, antialias=True)
            for size in ([4, 13], [20, 3])
            for method in ("bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic", "area")
        ],
        IMAGES,
    ),
    "resize bytes": (
        lambda x: (
            tf.image.resize(x, [7, 5]),
            tf.image.resize(x, [7, 12], "nearest"),
            tf.image.resize_with_pad(x, 8, 8),
        ),
        integers(1, 4, 6, 3, high=256, dtype=np.uint8),
    ),
    "crop_and_resize": (
        lambda x, b: [
            tf.image.crop_and_resize(x, b, [0, 1, 1, 0], size, method, -3.0)
            for size in ([4, 7], [1, 3])
            for method in ("bilinear", "nearest")
        ],
        IMAGES,
        np.float32([[0, 0, 1, 1], [0.1, 0.3, 0.8, 0.9], [0.9, 0.7, 0.2, 0.1], [-0.2, 0.5, 1.3, 1.1]]),
    ),
    "projection": (
        lambda x, t: [
            ops.ImageProjectiveTransformV3(
                images=x, transforms=t, output_shape=[7, 10], fill_value=2.0, interpolation=way, fill_mode=mode
            )
            for way in ("NEAREST", "BILINEAR")
            for mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP")
        ],
        IMAGES,
        np.float32(
            [[1.13, 0.37, -4.2137, -0.41, 1.7, 2.3319, 0, 0], [2.3, -0.2, 1.1071, 0.3, 0.9, -3.3043, 0.01, 0.02]]
        ),
    ),
    "colours": (
        lambda x: (
            tf.image.rgb_to_hsv(x),
            tf.image.hsv_to_rgb(x),
            tf.image.adjust_hue(x, 0.3),
            tf.image.adjust_saturation(x, 1.4),
            tf.image.adjust_contrast(x, 1.7),
            tf.image.rgb_to_grayscale(x),
            tf.image.per_image_standardization(x),
        ),
        RGB,
    ),
    "non-max suppression": (
        lambda b, s: (
            tf.image.non_max_suppression(b, s, 20, 0.3),
            tf.image.non_max_suppression(b, s, 3),
            tf.image.non_max_suppression_with_scores(b, s, 10, 0.5, 0.2, 0.4),
            ops.NonMaxSuppressionV4(
                boxes=b,
                scores=s,
                max_output_size=25,
                iou_threshold=0.2,
                score_threshold=0.3,
                pad_to_max_output_size=True,
            ),
            tf.image.non_max_suppression_padded(b, s, 8, 0.4, pad_to_max_output_size=True, tile_size=16),
        ),
        BOXES,
        uniform(30),
    ),
    "fake quantization": (
        lambda x: (
            tf.quantization.fake_quant_with_min_max_args(x, -1, 2),
            tf.quantization.fake_quant_with_min_max_vars(x, -0.7, 1.3, 4, True),
            tf.quantization.fake_quant_with_min_max_vars_per_channel(x, -uniform(5), 2 * uniform(5)),
        ),
        X,
    ),
    "decompositions": (
        lambda x: (
            tf.linalg.qr(x),
            tf.linalg.qr(x[..., :3], True),
            tf.linalg.qr(x[..., :3]),
            tf.linalg.lu(x[:, ::-1]),
            tf.linalg.slogdet(x[:, ::-1]),
            rebuilt_from_svd(x[..., :3], True),
            rebuilt_from_svd(x[:, :2], False),
            rebuilt_from_eigenvectors(x + tf.linalg.adjoint(x)),
        ),
        SQUARES,
    ),
    "sparse tensors": (
        lambda i, v: (
            parts(tf.sparse.reshape(sparse(i, v), [2, -1])),
            parts(tf.sparse.reorder(sparse(i[::-1], v))),
            parts(tf.sparse.fill_empty_rows(sparse(i, v), 9.0)[0]),
            parts(sparse(i, v) * v),
            tf.sparse.add(sparse(i, v), normal(5, 4)),
        ),
        *SPARSE,
    ),
    "sparse embeddings": (
        lambda i, w: [
            tf.nn.safe_embedding_lookup_sparse(w, tf.sparse.from_dense(i), combiner=c) for c in ("mean", "sqrtn")
        ],
        np.array([[3, 0, 1], [0, 0, 0], [2, 2, 0]]),
        normal(4, 3),
    ),
    "ragged tensors": (
        lambda n: (
            tf.ragged.range(n).to_tensor(-1),
            tf.RaggedTensor.from_row_lengths(normal(6, 2), n).to_tensor(shape=[2, 3, 2]),
        ),
        np.array([2, 0, 4]),
    ),
    "hashing": (
        lambda n: (
            tf.strings.to_hash_bucket_fast(tf.as_string(n), 2**40),
            parts(tf.sparse.cross_hashed([n[:, :2], n[:, 2:5]], 1000)),
        ),
        np.array([[0] + [7**i for i in range(23)], [-(2**63)] + [-(7**i) for i in range(23)]]),
    ),
    "stateless random": (
        lambda s: (
            tf.random.stateless_uniform([3, 7], s),
            tf.random.stateless_uniform([5], s, dtype=tf.float64),
            tf.random.stateless_uniform([5], s, dtype=tf.float16),
            tf.random.stateless_normal([3, 3], s),
            tf.random.stateless_uniform([9], s, -5, 70, tf.int32),
            tf.random.stateless_uniform([3], s, 0, 2**40, tf.int64),
            tf.random.split(s, 3),
            tf.nn.experimental.stateless_dropout(X, 0.4, s),
            tf.random.stateless_categorical(X, 6, s),
            ops.StatelessRandomUniform(shape=[6], seed=s),
        ),
        np.array([7, -3], np.int32),
    ),
}

# What TensorFlow refuses when it runs, and a few words of what Berth says.
REFUSED = {
    "not in [0, 3)": (lambda i: tf.gather(X, i), np.int32([0, 3])),
    "outside the shape [3, 5]": (lambda i: tf.gather_nd(X, i), np.int32([[0, -1]])),
    "outside the shape [4]": (lambda i: tf.scatter_nd(i, [1.0], [4]), np.int32([[4]])),
    "not in [0, 5)": (lambda i: tf.nn.sparse_softmax_cross_entropy_with_logits(i, X), np.int32([0, 1, 5])),
    "divided by zero": (lambda i: 7 // i, np.int32([1, 0])),
    "logits: a tensor holds NaN": (lambda x: tf.debugging.check_numerics(x, "logits"), SPECIAL),
    "ages must be positive": (lambda x: [tf.debugging.assert_positive(x, "ages must be positive"), x][1], X),
    "not invertible": (tf.linalg.inv, np.ones((2, 2), np.float32)),
    "cannot reshape": (lambda x, n: tf.reshape(x, [n, -1]), X, np.int32(4)),
}


@cases(DIFFERENTIABLE)
def test_op_and_gradient(function, arrays):
    assert_same(with_gradients(function), *arrays)


@cases(FORWARD)
def test_op(function, arrays):
    assert_same(function, *arrays)


def test_half_precision_is_within_one_rounding():
    def layer(x):
        return tf.nn.softmax(x), tf.nn.softplus(x), x @ tf.transpose(x), tf.reduce_mean(x, 1), x > 0

    assert_same(layer, X.astype(np.float16), tolerance=2**-9)


@pytest.mark.parametrize("saying", REFUSED)
def test_what_tensorflow_refuses_is_refused(saying):
    function, *arrays = REFUSED[saying]
    signature = export(function, *arrays)
    with pytest.raises(tf.errors.InvalidArgumentError):
        signature(*map(tf.constant, arrays))
    assert saying in failure("model", named(arrays))


def test_stateful_random_ops_have_their_distributions():
    def draw(x):
        size = [20_000]
        samples = tf.random.uniform(size), tf.random.normal(size), tf.random.truncated_normal(size)
        return *samples, tf.random.uniform(size, 2, 5, tf.int32), tf.random.shuffle(x), tf.random.uniform(size)

    export(draw, np.arange(50))
    drawn = run("model", named([np.arange(50)]))
    moments = [(drawn[name].mean(), drawn[name].std()) for name in ("y0", "y1", "y2")]
    np.testing.assert_allclose(moments, [(0.5, 0.2887), (0, 1), (0, 0.8796)], atol=0.05)
    assert abs(drawn["y2"]).max() <= 2
    assert set(drawn["y3"]) == {2, 3, 4}
    assert sorted(drawn["y4"]) == list(range(50)) != list(drawn["y4"])
    assert (drawn["y0"] != drawn["y5"]).any()
