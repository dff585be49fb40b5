func.func @broadcasting() {
  %matrix = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %vector = stablehlo.constant dense<[10, 3]> : tensor<2xi32>
  %rows = chlo.broadcast_add %matrix, %vector : (tensor<2x2xi32>, tensor<2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %rows, dense<[[11, 5], [13, 7]]> : tensor<2x2xi32>
  %columns = chlo.broadcast_subtract %vector, %matrix {broadcast_dimensions = array<i64: 0>}
    : (tensor<2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %columns, dense<[[9, 8], [0, -1]]> : tensor<2x2xi32>
  %less = chlo.broadcast_compare %matrix, %vector {comparison_direction = #chlo<comparison_direction LT>}
    : (tensor<2x2xi32>, tensor<2xi32>) -> tensor<2x2xi1>
  %seven = "chlo.constant_like"(%vector) {value = 7 : i32} : (tensor<2xi32>) -> tensor<2xi32>
  %chosen = chlo.broadcast_select %less, %seven, %matrix
    : (tensor<2x2xi1>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %chosen, dense<[[7, 7], [7, 4]]> : tensor<2x2xi32>
  return
}

// -----

func.func @complex() {
  %z = stablehlo.constant dense<[(1.0, 2.0)]> : tensor<1xcomplex<f32>>
  %conjugate = chlo.conj %z : tensor<1xcomplex<f32>> -> tensor<1xcomplex<f32>>
  %square = chlo.square %conjugate : tensor<1xcomplex<f32>> -> tensor<1xcomplex<f32>>
  check.expect_eq_const %square, dense<[(-3.0, -4.0)]> : tensor<1xcomplex<f32>>
  %like = "chlo.constant_like"(%z) {value = #complex.number<:f32 1.5, -2.5>}
    : (tensor<1xcomplex<f32>>) -> tensor<1xcomplex<f32>>
  check.expect_eq_const %like, dense<[(1.5, -2.5)]> : tensor<1xcomplex<f32>>
  return
}

// -----

func.func @next_after() {
  %from = stablehlo.constant dense<[1.0, 1.0, 0.0, 0x00000001, 0x7F800000, -2.0]> : tensor<6xf32>
  %to = stablehlo.constant dense<[2.0, -2.0, -1.0, 1.0, 0.0, -2.0]> : tensor<6xf32>
  %next = chlo.next_after %from, %to : tensor<6xf32>, tensor<6xf32> -> tensor<6xf32>
  check.expect_eq_const %next, dense<[0x3F800001, 0x3F7FFFFF, 0x80000001, 0x00000002, 0x7F7FFFFF, -2.0]> : tensor<6xf32>
  %infinite = chlo.is_inf %from : tensor<6xf32> -> tensor<6xi1>
  check.expect_eq_const %infinite, dense<[false, false, false, false, true, false]> : tensor<6xi1>
  return
}

// -----

func.func @mulhi() {
  %a = stablehlo.constant dense<[-1, 9223372036854775807, -9223372036854775808]> : tensor<3xi64>
  %b = stablehlo.constant dense<[5, 9223372036854775807, -6]> : tensor<3xi64>
  %high = "chlo.mulhi"(%a, %b) : (tensor<3xi64>, tensor<3xi64>) -> tensor<3xi64>
  check.expect_eq_const %high, dense<[-1, 4611686018427387903, 3]> : tensor<3xi64>
  return
}

// -----

func.func @ragged_dot() {
  %lhs = stablehlo.constant dense<[[1], [2], [3], [4]]> : tensor<4x1xi32>
  %experts = stablehlo.constant dense<[[[10]], [[100]]]> : tensor<2x1x1xi32>
  %sizes = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %rows = "chlo.ragged_dot"(%lhs, %experts, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
    lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1],
    lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>
  } : (tensor<4x1xi32>, tensor<2x1x1xi32>, tensor<2xi32>) -> tensor<4x1xi32>
  check.expect_eq_const %rows, dense<[[10], [200], [300], [0]]> : tensor<4x1xi32>
  %sums = "chlo.ragged_dot"(%lhs, %lhs, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
    lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [0]>
  } : (tensor<4x1xi32>, tensor<4x1xi32>, tensor<2xi32>) -> tensor<2x1x1xi32>
  check.expect_eq_const %sums, dense<[[[1]], [[13]]]> : tensor<2x1x1xi32>
  return
}

// -----

func.func @scan() {
  %digits = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %start = stablehlo.constant dense<0> : tensor<2xi32>
  %seen, %last = chlo.scan(%digits) inits(%start) dimension=1 attributes {is_reverse = true} {
  ^bb0(%digit: tensor<2xi32>, %number: tensor<2xi32>):
    %ten = stablehlo.constant dense<10> : tensor<2xi32>
    %shifted = stablehlo.multiply %number, %ten : tensor<2xi32>
    %next = stablehlo.add %shifted, %digit : tensor<2xi32>
    stablehlo.return %number, %next : tensor<2xi32>, tensor<2xi32>
  } : (tensor<2x3xi32>, tensor<2xi32>) -> (tensor<2x3xi32>, tensor<2xi32>)
  check.expect_eq_const %seen, dense<[[32, 3, 0], [65, 6, 0]]> : tensor<2x3xi32>
  check.expect_eq_const %last, dense<[321, 654]> : tensor<2xi32>
  return
}
