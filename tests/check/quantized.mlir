!input = !quant.uniform<i8:f32, 0.5:10>
!limited = !quant.uniform<u8<0:20>:f32, 2.0:4>
!narrow = !quant.uniform<i8:f32, 0.25:-1>

func.func @per_tensor() {
  %x = stablehlo.constant dense<[-100.0, 0.25, 0.75, 6.0]> : tensor<4xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<4xf32>) -> tensor<4x!input>
  %stored = stablehlo.bitcast_convert %q : (tensor<4x!input>) -> tensor<4xi8>
  check.expect_eq_const %stored, dense<[-128, 10, 12, 22]> : tensor<4xi8>

  %square = stablehlo.multiply %q, %q : (tensor<4x!input>, tensor<4x!input>) -> tensor<4x!narrow>
  %reversed = stablehlo.reverse %square, dims = [0] : tensor<4x!narrow>
  %y = stablehlo.uniform_dequantize %reversed : (tensor<4x!narrow>) -> tensor<4xf32>
  check.expect_eq_const %y, dense<[32.0, 1.0, 0.0, 32.0]> : tensor<4xf32>

  %limited = stablehlo.uniform_quantize %q : (tensor<4x!input>) -> tensor<4x!limited>
  %z = stablehlo.uniform_dequantize %limited : (tensor<4x!limited>) -> tensor<4xf32>
  check.expect_eq_const %z, dense<[-8.0, 0.0, 0.0, 6.0]> : tensor<4xf32>
  return
}

// -----

!input = !quant.uniform<i8:f32, 0.5:10>
!total = !quant.uniform<i32:f32, 0.25:-3>

func.func @reduce_into_a_wider_type() {
  %x = stablehlo.constant dense<[50.0, 50.0, 0.5]> : tensor<3xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %q = stablehlo.uniform_quantize %x : (tensor<3xf32>) -> tensor<3x!input>
  %init = stablehlo.uniform_quantize %zero : (tensor<f32>) -> tensor<!input>
  %sum = "stablehlo.reduce"(%q, %init) ({
  ^bb0(%a: tensor<!total>, %b: tensor<!total>):
    %c = stablehlo.add %a, %b : tensor<!total>
    stablehlo.return %c : tensor<!total>
  }) {dimensions = array<i64: 0>} : (tensor<3x!input>, tensor<!input>) -> tensor<!total>
  %y = stablehlo.uniform_dequantize %sum : (tensor<!total>) -> tensor<f32>
  check.expect_eq_const %y, dense<100.5> : tensor<f32>
  return
}

// -----

!weights = !quant.uniform<i4:f32:1, {0.5, 4.0}>

func.func @hybrid_product_with_a_scale_for_each_column() {
  %x = stablehlo.constant dense<[[1.0, 10.0]]> : tensor<1x2xf32>
  %w = "stablehlo.constant"() {value = dense<[[1, -2], [3, 7]]> : tensor<2x2xi4>} : () -> tensor<2x2x!weights>
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<1x2xf32>, tensor<2x2x!weights>) -> tensor<1x2xf32>
  check.expect_eq_const %y, dense<[[15.5, 272.0]]> : tensor<1x2xf32>
  return
}
