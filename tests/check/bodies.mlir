// Bodies that are more than one combining op.

func.func @select_and_scatter_with_any_body() {
  %x = stablehlo.constant dense<[1, 9, 2, 3, 7]> : tensor<5xi32>
  %source = stablehlo.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %init = stablehlo.constant dense<0> : tensor<i32>
  %y = "stablehlo.select_and_scatter"(%x, %source, %init) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %keeps = stablehlo.compare GE, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %keeps : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %sum = stablehlo.add %a, %b : tensor<i32>
    %ten = stablehlo.constant dense<10> : tensor<i32>
    %more = stablehlo.add %sum, %ten : tensor<i32>
    stablehlo.return %more : tensor<i32>
  }) {window_dimensions = array<i64: 2>} : (tensor<5xi32>, tensor<4xi32>, tensor<i32>) -> tensor<5xi32>
  check.expect_eq_const %y, dense<[0, 23, 0, 13, 14]> : tensor<5xi32>
  return
}

// -----

func.func @reduce_with_a_loop() {
  %x = stablehlo.constant dense<[[12, 18, 30], [35, 49, 14]]> : tensor<2x3xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %divisors = "stablehlo.reduce"(%x, %zero) ({
  ^bb0(%first: tensor<i32>, %second: tensor<i32>):
    %last:2 = stablehlo.while(%a = %first, %b = %second) : tensor<i32>, tensor<i32>
    cond {
      %goes_on = stablehlo.compare NE, %b, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    } do {
      %rest = stablehlo.remainder %a, %b : tensor<i32>
      stablehlo.return %b, %rest : tensor<i32>, tensor<i32>
    }
    stablehlo.return %last#0 : tensor<i32>
  }) {dimensions = array<i64: 1>} : (tensor<2x3xi32>, tensor<i32>) -> tensor<2xi32>
  check.expect_eq_const %divisors, dense<[6, 7]> : tensor<2xi32>
  return
}

// -----

func.func @sort_by_a_table() {
  %ranks = stablehlo.constant dense<[30, 10, 40, 20]> : tensor<4xi32>
  %x = stablehlo.constant dense<[0, 1, 2, 3]> : tensor<4xi32>
  %sorted = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %left = stablehlo.dynamic_slice %ranks, %a, sizes = [1] : (tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
    %right = stablehlo.dynamic_slice %ranks, %b, sizes = [1] : (tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
    %p = stablehlo.reshape %left : (tensor<1xi32>) -> tensor<i32>
    %q = stablehlo.reshape %right : (tensor<1xi32>) -> tensor<i32>
    %less = stablehlo.compare LT, %p, %q : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = 0} : (tensor<4xi32>) -> tensor<4xi32>
  check.expect_eq_const %sorted, dense<[1, 3, 0, 2]> : tensor<4xi32>
  return
}

// -----

func.func @map_with_chlo() {
  %x = stablehlo.constant dense<[2.0, -3.0]> : tensor<2xf32>
  %y = "stablehlo.map"(%x) ({
  ^bb0(%a: tensor<f32>):
    %square = chlo.square %a : tensor<f32> -> tensor<f32>
    %one = stablehlo.constant dense<1.0> : tensor<f32>
    %sum = chlo.broadcast_add %square, %one : (tensor<f32>, tensor<f32>) -> tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<2xf32>) -> tensor<2xf32>
  check.expect_eq_const %y, dense<[5.0, 10.0]> : tensor<2xf32>
  return
}
