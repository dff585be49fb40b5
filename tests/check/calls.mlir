// The decomposition is wrong on purpose: a known composite must not run it.
func.func private @negate(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = stablehlo.negate %x : tensor<3xf32>
  return %y : tensor<3xf32>
}

func.func @main() {
  %x = stablehlo.constant dense<[-1.0, 1.5, 4.0]> : tensor<3xf32>
  %exact = stablehlo.composite "aten.gelu.default" %x {decomposition = @negate} : (tensor<3xf32>) -> tensor<3xf32>
  check.expect_almost_eq_const %exact, dense<[-0.158655, 1.399789, 3.999873]> : tensor<3xf32> {tolerance = 2.0e-6}
  %quick = stablehlo.composite "aten.gelu.default" %x
    {composite_attributes = {approximate = "tanh"}, decomposition = @negate} : (tensor<3xf32>) -> tensor<3xf32>
  check.expect_almost_eq_const %quick, dense<[-0.158808, 1.399572, 3.999930]> : tensor<3xf32> {tolerance = 2.0e-6}
  %hard = stablehlo.composite "aten.hardswish.default" %x {decomposition = @negate} : (tensor<3xf32>) -> tensor<3xf32>
  check.expect_almost_eq_const %hard, dense<[-0.333333, 1.125, 4.0]> : tensor<3xf32>
  %unknown = stablehlo.composite "mine.flip" %x {decomposition = @negate} : (tensor<3xf32>) -> tensor<3xf32>
  check.expect_eq_const %unknown, dense<[1.0, -1.5, -4.0]> : tensor<3xf32>
  return
}

// -----

func.func @custom_calls() {
  %x = stablehlo.constant dense<[0.5, -1.0, 2.0]> : tensor<3xf32>
  %laid_out = stablehlo.custom_call @LayoutConstraint(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %erf = stablehlo.custom_call @mhlo.erf(%laid_out) {mhlo.attributes = {}} : (tensor<3xf32>) -> tensor<3xf32>
  check.expect_almost_eq_const %erf, dense<[0.5205, -0.8427, 0.99532]> : tensor<3xf32>
  %least, %where = stablehlo.custom_call @mhlo.topk(%x) {mhlo.attributes = {k = 2 : i64, largest = false}}
    : (tensor<3xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  check.expect_eq_const %least, dense<[-1.0, 0.5]> : tensor<2xf32>
  check.expect_eq_const %where, dense<[1, 0]> : tensor<2xi32>
  %fresh = stablehlo.custom_call @AllocateBuffer() : () -> tensor<2xi32>
  check.expect_eq_const %fresh, dense<0> : tensor<2xi32>
  return
}

// -----

func.func @collectives_of_one_device() {
  %x = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %gathered = "stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<0> : tensor<1x1xi64>}
    : (tensor<2xi32>) -> tensor<2xi32>
  check.expect_eq_const %gathered, dense<[1, 2]> : tensor<2xi32>
  %unsent = "stablehlo.collective_permute"(%x) {source_target_pairs = dense<> : tensor<0x2xi64>}
    : (tensor<2xi32>) -> tensor<2xi32>
  check.expect_eq_const %unsent, dense<0> : tensor<2xi32>
  return
}

// -----

func.func @shape_arithmetic() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %unknown = tensor.cast %x : tensor<2x3xi32> to tensor<?x?xi32>
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %shape = shape.shape_of %unknown : tensor<?x?xi32> -> tensor<2xindex>
  %rows = tensor.extract %shape[%zero] : tensor<2xindex>
  %columns = tensor.dim %unknown, %one : tensor<?x?xi32>
  %is_wide = arith.cmpi slt, %rows, %columns : index
  %longer = arith.select %is_wide, %columns, %rows : index
  %count = shape.num_elements %shape : tensor<2xindex> -> index
  %other = arith.divsi %count, %longer : index
  %tall = tensor.from_elements %longer, %other : tensor<2xindex>
  %y = stablehlo.dynamic_reshape %unknown, %tall : (tensor<?x?xi32>, tensor<2xindex>) -> tensor<3x2xi32>
  check.expect_eq_const %y, dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi32>
  return
}

// -----

func.func @normal_draws_have_their_mean_and_deviation() {
  %mean = stablehlo.constant dense<3.0> : tensor<f32>
  %deviation = stablehlo.constant dense<2.0> : tensor<f32>
  %shape = stablehlo.constant dense<[100000, 1]> : tensor<2xi64>
  %x = stablehlo.rng %mean, %deviation, %shape, distribution = NORMAL
    : (tensor<f32>, tensor<f32>, tensor<2xi64>) -> tensor<100000x1xf32>
  %one = stablehlo.constant dense<1.0> : tensor<1xf32>
  %y, %average, %variance = "stablehlo.batch_norm_training"(%x, %one, %one) {epsilon = 0.0 : f32, feature_index = 1}
    : (tensor<100000x1xf32>, tensor<1xf32>, tensor<1xf32>) -> (tensor<100000x1xf32>, tensor<1xf32>, tensor<1xf32>)
  check.expect_almost_eq_const %average, dense<3.0> : tensor<1xf32> {tolerance = 0.04}
  check.expect_almost_eq_const %variance, dense<4.0> : tensor<1xf32> {tolerance = 0.1}
  return
}
