// A dense layer and a softmax: the probabilities of three classes, for any number of rows of four features.
func.func @main(%features: tensor<?x4xf32> loc("features"))
    -> (tensor<?x3xf32> {jax.result_info = "result['probabilities']"}) {
  %weights = stablehlo.constant
    dense<[[0.5, -1.0, 0.25], [1.5, 0.5, -0.5], [-1.0, 2.0, 0.75], [0.25, 1.0, -2.0]]> : tensor<4x3xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %logits = stablehlo.dot %features, %weights : (tensor<?x4xf32>, tensor<4x3xf32>) -> tensor<?x3xf32>
  %odds = stablehlo.exponential %logits : tensor<?x3xf32>
  %totals = stablehlo.reduce(%odds init: %zero) applies stablehlo.add across dimensions = [1]
    : (tensor<?x3xf32>, tensor<f32>) -> tensor<?xf32>
  %probabilities = chlo.broadcast_divide %odds, %totals {broadcast_dimensions = array<i64: 0>}
    : (tensor<?x3xf32>, tensor<?xf32>) -> tensor<?x3xf32>
  return %probabilities : tensor<?x3xf32>
}
