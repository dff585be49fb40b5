func.func @batch_norm() {
  %x = stablehlo.constant dense<[[1.0, 10.0], [3.0, 2.0]]> : tensor<2x2xf32>
  %scale = stablehlo.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %offset = stablehlo.constant dense<[0.5, -1.0]> : tensor<2xf32>
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 0.0 : f32, feature_index = 1}
    : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>)
  check.expect_eq_const %y, dense<[[-1.5, 2.0], [2.5, -4.0]]> : tensor<2x2xf32>
  check.expect_eq_const %mean, dense<[2.0, 6.0]> : tensor<2xf32>
  check.expect_eq_const %variance, dense<[1.0, 16.0]> : tensor<2xf32>

  %kept = stablehlo.constant dense<[3.0, 15.0]> : tensor<2xf32>
  %z = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %kept) {epsilon = 1.0 : f32, feature_index = 1}
    : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  check.expect_eq_const %z, dense<[[-0.5, 2.0], [1.5, -4.0]]> : tensor<2x2xf32>

  %gradient = stablehlo.constant dense<[[4.0, 1.0], [0.0, 2.0]]> : tensor<2x2xf32>
  %dx, %dscale, %doffset = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %kept, %gradient)
    {epsilon = 1.0 : f32, feature_index = 1}
    : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2x2xf32>)
    -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>)
  check.expect_eq_const %dx, dense<[[1.5, 0.0], [-1.5, 0.0]]> : tensor<2x2xf32>
  check.expect_eq_const %dscale, dense<[-2.0, -1.0]> : tensor<2xf32>
  check.expect_eq_const %doffset, dense<[4.0, 3.0]> : tensor<2xf32>
  return
}

// -----

func.func @einsum() {
  %a = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %b = stablehlo.constant dense<[[1, 0, 2], [0, 1, 3]]> : tensor<2x3xi32>
  %product = stablehlo.einsum %a, %b, config = "ij,jk->ki" : (tensor<2x2xi32>, tensor<2x3xi32>) -> tensor<3x2xi32>
  check.expect_eq_const %product, dense<[[1, 3], [2, 4], [8, 18]]> : tensor<3x2xi32>
  %scaled = stablehlo.einsum %a, %b, config = "ii,ik->i" : (tensor<2x2xi32>, tensor<2x3xi32>) -> tensor<2xi32>
  check.expect_eq_const %scaled, dense<[3, 16]> : tensor<2xi32>
  %trace = stablehlo.unary_einsum %a, config = "ii->" : (tensor<2x2xi32>) -> tensor<i32>
  check.expect_eq_const %trace, dense<5> : tensor<i32>
  return
}

// -----

func.func @torch_index_select() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %i = stablehlo.constant dense<[[2, 0], [1, 1]]> : tensor<2x2xi32>
  %each = "stablehlo.torch_index_select"(%x, %i) {dim = 1, batch_dims = 1}
    : (tensor<2x3xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %each, dense<[[3, 1], [5, 5]]> : tensor<2x2xi32>
  %all = "stablehlo.torch_index_select"(%x, %i) {dim = 1, batch_dims = 0}
    : (tensor<2x3xi32>, tensor<2x2xi32>) -> tensor<2x2x2xi32>
  check.expect_eq_const %all, dense<[[[3, 1], [2, 2]], [[6, 4], [5, 5]]]> : tensor<2x2x2xi32>
  return
}

// -----

func.func @set_dimension_size() {
  %x = stablehlo.constant dense<[1, 2, 4, 8]> : tensor<4xi32>
  %size = stablehlo.constant dense<3> : tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %front = stablehlo.set_dimension_size %x, %size, dim = 0 : (tensor<4xi32>, tensor<i32>) -> tensor<?xi32>
  %sum = stablehlo.reduce(%front init: %zero) applies stablehlo.add across dimensions = [0]
    : (tensor<?xi32>, tensor<i32>) -> tensor<i32>
  check.expect_eq_const %sum, dense<7> : tensor<i32>
  return
}

// -----

func.func @broadcast_that_transposes() {
  %x = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %y = stablehlo.broadcast_in_dim %x, dims = [1, 0] : (tensor<2x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %y, dense<[[1, 3], [2, 4]]> : tensor<2x2xi32>
  return
}

// -----

func.func @conversions_that_drop_something() {
  %z = stablehlo.constant dense<[(0.0, 1.0), (2.0, 0.0)]> : tensor<2xcomplex<f32>>
  %flags = stablehlo.convert %z : (tensor<2xcomplex<f32>>) -> tensor<2xi1>
  check.expect_eq_const %flags, dense<[false, true]> : tensor<2xi1>
  %nan = stablehlo.constant dense<0x7FC00000> : tensor<f32>
  %reduced = stablehlo.reduce_precision %nan, format = e5m0 : tensor<f32>
  check.expect_eq_const %reduced, dense<0x7F800000> : tensor<f32>
  return
}

// -----

func.func @logarithm_of_a_subnormal() {
  %x = stablehlo.constant dense<[0x00000001, 1.0]> : tensor<2xf32>
  %y = stablehlo.log %x : tensor<2xf32>
  check.expect_almost_eq_const %y, dense<[-103.27893, 0.0]> : tensor<2xf32>
  return
}
