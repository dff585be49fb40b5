// Every op of StableHLO and Shardy that the IR has, in the form that MLIR prints. It is read, and never run.
module @every_op attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["x"=2, "y"=2]>
  sdy.mesh @line = <["z"=4], device_ids=[3, 2, 1, 0]>

  func.func @main(%f: tensor<2x3xf32> {tf.aliasing_output = 0 : i32} loc("weights['a']"), %i: tensor<2x3xi32>)
      -> (tensor<2x3xf32> {jax.result_info = "result"}) {
    %0 = stablehlo.abs %f : tensor<2x3xf32>
    %1 = stablehlo.add %f, %0 : tensor<2x3xf32> loc(#sum)
    %2 = stablehlo.and %i, %i : tensor<2x3xi32>
    %3 = stablehlo.atan2 %f, %1 : tensor<2x3xf32>
    %4 = stablehlo.cbrt %f : tensor<2x3xf32>
    %5 = stablehlo.ceil %f : tensor<2x3xf32>
    %6 = stablehlo.clamp %f, %0, %1 : tensor<2x3xf32>
    %7 = stablehlo.compare LT, %f, %0, TOTALORDER : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
    %8 = stablehlo.complex %f, %0 : tensor<2x3xcomplex<f32>>
    %9 = stablehlo.convert %f : (tensor<2x3xf32>) -> tensor<2x3xbf16>
    %10 = stablehlo.cosine %f : tensor<2x3xf32>
    %11 = stablehlo.count_leading_zeros %i : tensor<2x3xi32>
    %12 = stablehlo.divide %f, %0 : tensor<2x3xf32>
    %13 = stablehlo.exponential %f : tensor<2x3xf32>
    %14 = stablehlo.exponential_minus_one %f : tensor<2x3xf32>
    %15 = stablehlo.floor %f : tensor<2x3xf32>
    %16 = stablehlo.imag %8 : (tensor<2x3xcomplex<f32>>) -> tensor<2x3xf32>
    %17 = stablehlo.is_finite %f : (tensor<2x3xf32>) -> tensor<2x3xi1>
    %18 = stablehlo.log %f : tensor<2x3xf32>
    %19 = stablehlo.log_plus_one %f : tensor<2x3xf32>
    %20 = stablehlo.logistic %f : tensor<2x3xf32>
    %21 = stablehlo.maximum %f, %0 : tensor<2x3xf32>
    %22 = stablehlo.minimum %f, %0 : tensor<2x3xf32>
    %23 = stablehlo.multiply %f, %0 : tensor<2x3xf32>
    %24 = stablehlo.negate %f : tensor<2x3xf32>
    %25 = stablehlo.not %7 : tensor<2x3xi1>
    %26 = stablehlo.or %i, %2 : tensor<2x3xi32>
    %27 = stablehlo.popcnt %i : tensor<2x3xi32>
    %28 = stablehlo.power %f, %0 : tensor<2x3xf32>
    %29 = stablehlo.real %8 : (tensor<2x3xcomplex<f32>>) -> tensor<2x3xf32>
    %30 = stablehlo.reduce_precision %f, format = e5m10 : tensor<2x3xf32>
    %31 = stablehlo.remainder %f, %0 : tensor<2x3xf32>
    %32 = stablehlo.round_nearest_afz %f : tensor<2x3xf32>
    %33 = stablehlo.round_nearest_even %f : tensor<2x3xf32>
    %34 = stablehlo.rsqrt %f : tensor<2x3xf32>
    %35 = stablehlo.select %7, %f, %0 : tensor<2x3xi1>, tensor<2x3xf32>
    %36 = stablehlo.shift_left %i, %2 : tensor<2x3xi32>
    %37 = stablehlo.shift_right_arithmetic %i, %2 : tensor<2x3xi32>
    %38 = stablehlo.shift_right_logical %i, %2 : tensor<2x3xi32>
    %39 = stablehlo.sign %f : tensor<2x3xf32>
    %40 = stablehlo.sine %f : tensor<2x3xf32>
    %41 = stablehlo.sqrt %f : tensor<2x3xf32>
    %42 = stablehlo.subtract %f, %0 : tensor<2x3xf32>
    %43 = stablehlo.tan %f : tensor<2x3xf32>
    %44 = stablehlo.tanh %f : tensor<2x3xf32>
    %45 = stablehlo.xor %i, %2 : tensor<2x3xi32>
    %46 = stablehlo.bitcast_convert %f : (tensor<2x3xf32>) -> tensor<2x3x4xui8>
    return %1 : tensor<2x3xf32>
  }

  func.func private @quantized(%f: tensor<2x3xf32>) {
    %0 = stablehlo.uniform_quantize %f : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<u8<1:255>:f32, 0.5:3>>
    %1 = stablehlo.uniform_dequantize %0 : (tensor<2x3x!quant.uniform<u8<1:255>:f32, 0.5:3>>) -> tensor<2x3xf32>
    %2 = stablehlo.uniform_quantize %f : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8:f32:0, {0.5:-3, 0.25}>>
    return
  }

  func.func private @constants() {
    %0 = stablehlo.constant dense<[true, false, true, true, false, false, true, false, true, true]> : tensor<10xi1>
    %1 = stablehlo.constant dense<true> : tensor<20xi1>
    %2 = stablehlo.constant dense<[true, false, false]> : tensor<3xi1>
    %3 = stablehlo.constant dense<[-8, -1, 7]> : tensor<3xi4>
    %4 = stablehlo.constant dense<[0, 18446744073709551615]> : tensor<2xui64>
    %5 = stablehlo.constant dense<[0x7FC00000, -0.000000e+00, 1.5e-40]> : tensor<3xf32>
    %6 = stablehlo.constant dense<[(1.0, -2.0), (0.1, 0xFFF0000000000000)]> : tensor<2xcomplex<f64>>
    %7 = stablehlo.constant dense<"0x803F0040"> : tensor<2xbf16>
    %8 = stablehlo.constant dense<> : tensor<0x4xf16>
    %9 = stablehlo.constant dense<[0.5, -6.0]> : tensor<2xf4E2M1FN>
    %10 = stablehlo.constant dense<[0.3, 448.0]> : tensor<2xf8E4M3FN>
    return
  }

  func.func private @movement(%a: tensor<4x6xf32>, %s: tensor<f32>, %n: tensor<i32>, %at: tensor<4x5x1xi32>) {
    %0 = stablehlo.broadcast %a, sizes = [2] : (tensor<4x6xf32>) -> tensor<2x4x6xf32>
    %1 = stablehlo.broadcast_in_dim %a, dims = [2, 0] : (tensor<4x6xf32>) -> tensor<6x2x4xf32>
    %2 = stablehlo.concatenate %a, %a, dim = 1 : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x12xf32>
    %3 = stablehlo.dynamic_slice %a, %n, %n, sizes = [2, 3] : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<2x3xf32>
    %4 = stablehlo.dynamic_update_slice %a, %3, %n, %n
        : (tensor<4x6xf32>, tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<4x6xf32>
    %5 = "stablehlo.gather"(%a, %at) <{
        dimension_numbers = #stablehlo.gather<offset_dims = [2], operand_batching_dims = [0],
            start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 2>,
        slice_sizes = array<i64: 1, 3>}> : (tensor<4x6xf32>, tensor<4x5x1xi32>) -> tensor<4x5x3xf32>
    %6 = stablehlo.iota dim = 0 : tensor<3xi32>
    %7 = stablehlo.pad %a, %s, low = [1, -1], high = [2, 0], interior = [0, 1]
        : (tensor<4x6xf32>, tensor<f32>) -> tensor<7x10xf32>
    %8 = stablehlo.reshape %a : (tensor<4x6xf32>) -> tensor<24xf32>
    %9 = stablehlo.reverse %a, dims = [1] : tensor<4x6xf32>
    %10 = "stablehlo.scatter"(%a, %at, %5) <{
        scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], input_batching_dims = [0],
            scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 2>,
        unique_indices = true}> ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      stablehlo.return %new : tensor<f32>
    }) : (tensor<4x6xf32>, tensor<4x5x1xi32>, tensor<4x5x3xf32>) -> tensor<4x6xf32>
    %11 = stablehlo.slice %a [1:3, 0:5:2] : (tensor<4x6xf32>) -> tensor<2x3xf32>
    %12 = "stablehlo.sort"(%a) ({
    ^bb0(%x: tensor<f32>, %y: tensor<f32>):
      %less = stablehlo.compare GT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %less : tensor<i1>
    }) : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %13 = "stablehlo.torch_index_select"(%a, %6) <{batch_dims = 0 : i64, dim = 1 : i64}>
        : (tensor<4x6xf32>, tensor<3xi32>) -> tensor<4x3xf32>
    %14 = stablehlo.transpose %a, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
    return
  }

  func.func private @arithmetic(%a: tensor<4x4xf32>, %v: tensor<4xf32>, %s: tensor<f32>, %image: tensor<2x8x4xf32>,
                                %kernel: tensor<6x2x3xf32>, %state: tensor<2xui64>) {
    %0:3 = "stablehlo.batch_norm_grad"(%a, %v, %v, %v, %a) <{epsilon = 0.001 : f32, feature_index = 1 : i64}>
        : (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4x4xf32>)
        -> (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>)
    %1 = "stablehlo.batch_norm_inference"(%a, %v, %v, %0#1, %0#2) <{epsilon = 0.001 : f32, feature_index = 0 : i64}>
        : (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
    %2, %mean, %variance = "stablehlo.batch_norm_training"(%a, %v, %v) <{epsilon = 0.0 : f32, feature_index = 1 : i64}>
        : (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>) -> (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>)
    %3 = stablehlo.cholesky %a, lower = true : tensor<4x4xf32>
    %4 = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, f]x[o, i, 0]->[f, b, 0],
        window = {stride = [2], pad = [[1, 2]], rhs_dilate = [2], reverse = [true]}
        {batch_group_count = 1 : i64, feature_group_count = 2 : i64}
        : (tensor<2x8x4xf32>, tensor<6x2x3xf32>) -> tensor<6x2x4xf32>
    %5 = stablehlo.dot %a, %v, precision = [HIGH, HIGH] : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %6 = stablehlo.dot_general %image, %4, batching_dims = [0] x [1], contracting_dims = [2] x [2],
        precision = [DEFAULT, HIGHEST] : (tensor<2x8x4xf32>, tensor<6x2x4xf32>) -> tensor<2x8x6xf32>
    %7 = stablehlo.einsum %a, %v, config = "ab,b->a" : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %8 = stablehlo.fft %a, type = RFFT, length = [4, 4] : (tensor<4x4xf32>) -> tensor<4x3xcomplex<f32>>
    %9 = "stablehlo.map"(%v) <{dimensions = array<i64: 0>}> ({
    ^bb0(%x: tensor<f32>):
      %scaled = stablehlo.multiply %x, %s : tensor<f32>
      stablehlo.return %scaled : tensor<f32>
    }) : (tensor<4xf32>) -> tensor<4xf32>
    %10 = stablehlo.reduce(%a init: %s) applies stablehlo.add across dimensions = [1]
        : (tensor<4x4xf32>, tensor<f32>) -> tensor<4xf32>
    %11:2 = stablehlo.reduce(%a init: %s), (%1 init: %s) across dimensions = [0]
        : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<f32>, tensor<f32>) -> (tensor<4xf32>, tensor<4xf32>)
      reducer(%a0: tensor<f32>, %a1: tensor<f32>) (%b0: tensor<f32>, %b1: tensor<f32>) {
      stablehlo.return %a1, %b0 : tensor<f32>, tensor<f32>
    }
    %12 = "stablehlo.reduce_window"(%a, %s) <{window_dimensions = array<i64: 2, 3>,
        padding = dense<[[1, 0], [0, 2]]> : tensor<2x2xi64>}> ({
    ^bb0(%x: tensor<f32>, %y: tensor<f32>):
      stablehlo.return %x : tensor<f32>
    }) : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
    %13 = "stablehlo.select_and_scatter"(%a, %a, %s) <{window_dimensions = array<i64: 1, 1>}> ({
    ^bb0(%x: tensor<f32>, %y: tensor<f32>):
      %keep = stablehlo.compare GE, %x, %y, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %keep : tensor<i1>
    }, {
    ^bb0(%x: tensor<f32>, %y: tensor<f32>):
      stablehlo.return %y : tensor<f32>
    }) : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
    %14 = "stablehlo.triangular_solve"(%a, %1) <{left_side = true, lower = false,
        transpose_a = #stablehlo<transpose ADJOINT>, unit_diagonal = true}>
        : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %15 = stablehlo.unary_einsum %a, config = "ab->b" : (tensor<4x4xf32>) -> tensor<4xf32>
    %shape = stablehlo.constant dense<5> : tensor<1xi64>
    %16 = stablehlo.rng %s, %s, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<5xf32>
    %17:2 = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
    return
  }

  func.func private @unknown_sizes(%a: tensor<?x3xf32>, %two: tensor<2xi32>, %s: tensor<f32>, %image: tensor<1x?x2xf32>,
                                   %kernel: tensor<3x2x2xf32>, %padding: tensor<1x2xi32>, %fixed: tensor<8xf32>) {
    %0 = stablehlo.dynamic_broadcast_in_dim %s, %two, dims = [] : (tensor<f32>, tensor<2xi32>) -> tensor<?x3xf32>
    %1 = "stablehlo.dynamic_conv"(%image, %kernel, %padding) <{batch_group_count = 1 : i64,
        dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, feature_group_count = 1 : i64}>
        : (tensor<1x?x2xf32>, tensor<3x2x2xf32>, tensor<1x2xi32>) -> tensor<1x?x2xf32>
    %2 = "stablehlo.dynamic_gather"(%a, %two, %two) <{dimension_numbers = #stablehlo.gather<offset_dims = [1],
        collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}>
        : (tensor<?x3xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2x?xf32>
    %3 = stablehlo.dynamic_iota %two, dim = 1 : (tensor<2xi32>) -> tensor<?x?xf32>
    %4 = stablehlo.dynamic_pad %a, %s, %two, %two, %two
        : (tensor<?x3xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    %5 = stablehlo.dynamic_reshape %a, %two : (tensor<?x3xf32>, tensor<2xi32>) -> tensor<3x?xf32>
    %6 = stablehlo.get_dimension_size %a, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
    %7 = stablehlo.real_dynamic_slice %a, %two, %two, %two
        : (tensor<?x3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    %8 = stablehlo.set_dimension_size %fixed, %6, dim = 0
        : (tensor<8xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<8>>
    return
  }

  func.func private @"identity of one"(%x: tensor<i32>) -> tensor<i32> {
    return %x : tensor<i32>
  }

  func.func private @control(%p: tensor<i1>, %n: tensor<i32>) {
    %0 = stablehlo.create_token : !stablehlo.token
    %1 = stablehlo.after_all %0, %0 : !stablehlo.token
    %2 = call @"identity of one"(%n) : (tensor<i32>) -> tensor<i32>
    %3 = "stablehlo.case"(%n) ({
      stablehlo.return %2 : tensor<i32>
    }, {
      %inner = stablehlo.negate %n : tensor<i32>
      stablehlo.return %inner : tensor<i32>
    }) : (tensor<i32>) -> tensor<i32>
    %4 = stablehlo.composite "my.op" %n {composite_attributes = {k = 2 : i64, mode = "fast"},
        decomposition = @"identity of one", version = 1 : i32} : (tensor<i32>) -> tensor<i32>
    %5 = stablehlo.custom_call @solve(%n) {api_version = 4 : i32, backend_config = {count = 3 : i64, uplo = 76 : ui8},
        called_computations = [@"identity of one"], has_side_effect = true, operand_layouts = [dense<> : tensor<0xindex>],
        output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0,
            operand_tuple_indices = []>],
        result_layouts = [dense<> : tensor<0xindex>]} : (tensor<i32>) -> tensor<i32>
    %6 = stablehlo.tuple %p, %n : tuple<tensor<i1>, tensor<i32>>
    %7 = stablehlo.get_tuple_element %6[1] : (tuple<tensor<i1>, tensor<i32>>) -> tensor<i32>
    %8 = "stablehlo.if"(%p) ({
      stablehlo.return %n : tensor<i32>
    }, {
      stablehlo.return %7 : tensor<i32>
    }) : (tensor<i1>) -> tensor<i32>
    %9:2 = stablehlo.optimization_barrier %p, %n : tensor<i1>, tensor<i32>
    %10:2 = stablehlo.while(%go = %p, %count = %n) : tensor<i1>, tensor<i32>
    cond {
      stablehlo.return %go : tensor<i1>
    } do {
      %next = stablehlo.add %count, %9#1 : tensor<i32>
      stablehlo.return %9#0, %next : tensor<i1>, tensor<i32>
    }
    return
  }

  func.func private @communication(%a: tensor<4x2xf32>, %token: !stablehlo.token) {
    %0 = "stablehlo.all_gather"(%a) <{all_gather_dim = 1 : i64, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}>
        : (tensor<4x2xf32>) -> tensor<4x4xf32>
    %1 = "stablehlo.all_reduce"(%a) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>,
        replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, use_global_device_ids}> ({
    ^bb0(%x: tensor<f32>, %y: tensor<f32>):
      stablehlo.return %x : tensor<f32>
    }) : (tensor<4x2xf32>) -> tensor<4x2xf32>
    %2 = "stablehlo.all_to_all"(%a) <{concat_dimension = 1 : i64, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>,
        split_count = 2 : i64, split_dimension = 0 : i64}> : (tensor<4x2xf32>) -> tensor<2x4xf32>
    %3 = "stablehlo.collective_broadcast"(%a) <{replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>}>
        : (tensor<4x2xf32>) -> tensor<4x2xf32>
    %4 = "stablehlo.collective_permute"(%a) <{source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}>
        : (tensor<4x2xf32>) -> tensor<4x2xf32>
    %5:2 = "stablehlo.infeed"(%token) : (!stablehlo.token) -> (tensor<2xi32>, !stablehlo.token)
    %6 = "stablehlo.outfeed"(%a, %token) <{outfeed_config = "a\0A\22b"}> : (tensor<4x2xf32>, !stablehlo.token) -> !stablehlo.token
    %7 = stablehlo.partition_id : tensor<ui32>
    %8:2 = "stablehlo.recv"(%token) <{channel_handle = #stablehlo.channel_handle<handle = 2, type = 3>,
        is_host_transfer = true}> : (!stablehlo.token) -> (tensor<2xi32>, !stablehlo.token)
    %9 = "stablehlo.reduce_scatter"(%a) <{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, scatter_dimension = 0 : i64}> ({
    ^bb0(%x: tensor<f32>, %y: tensor<f32>):
      stablehlo.return %x : tensor<f32>
    }) : (tensor<4x2xf32>) -> tensor<2x2xf32>
    %10 = stablehlo.replica_id : tensor<ui32>
    %11 = "stablehlo.send"(%a, %token) <{channel_handle = #stablehlo.channel_handle<handle = 3, type = 2>,
        is_host_transfer = true}> : (tensor<4x2xf32>, !stablehlo.token) -> !stablehlo.token
    return
  }

  func.func private @sharded(%a: tensor<4x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x", ?}p1, {}], replicated={"y"}>},
                             %small: tensor<4xf8E4M3FN>, %token: !stablehlo.token) {
    %0 = sdy.sharding_constraint %a <@line, [{"z":(1)2}, {?}]> : tensor<4x8xf32>
    %1 = sdy.reshard %0 <@mesh, [{}, {"y"}], unreduced={"x"}> : tensor<4x8xf32>
    %2 = stablehlo.negate %1 {sdy.sharding = #sdy.sharding_per_value<[<mesh<["w"=4]>, [{"w"}, {}]>]>} : tensor<4x8xf32>
    %3:2 = sdy.manual_computation(%2, %token) in_shardings=[<@mesh, [{"x"}, {"y"}]>, <@mesh, []>]
        out_shardings=[<@mesh, [{"x", "y"}, {}]>, <@mesh, []>]
        manual_axes={"x", "y"} (%part: tensor<2x4xf32>, %inner: !stablehlo.token) {
      sdy.return %part, %inner : tensor<2x4xf32>, !stablehlo.token
    } : (tensor<4x8xf32>, !stablehlo.token) -> (tensor<8x4xf32>, !stablehlo.token)
    %4 = sdy.sharding_constraint %small <@mesh, [{"x"}]> : tensor<4xf8E4M3FN>
    sdy.sharding_group %a group_id=0 : tensor<4x8xf32>
    return
  }
}
#inner = loc("layer"("model.py":12:4 to :20))
#outer = loc("<module>"("train.py":40:0 to 42:1))
#sum = loc("jit(f)/add"(callsite(#inner at #outer)))
