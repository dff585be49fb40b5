// Most ops are written as items with commas between them, then a dictionary, then types:
//
//   stablehlo.pad %operand, %value, low = [1], high = [1], interior = [0] {more = 1} : (types) -> type
//
// One parser reads them all, with a table of what each keyword stands for. The few others have a function each.
#include "import/text/op_syntax.h"

#include "import/text/shardy.h"
#include "import/text/types.h"

namespace berth::text {
namespace {

struct Keyword {
  std::string_view op;
  std::string_view keyword;  // Empty for the items that have none, in their order.
  std::string_view attribute;
};

// Any other keyword is the name of its attribute.
constexpr Keyword kKeywords[] = {
    {"stablehlo.broadcast", "sizes", "broadcast_sizes"},
    {"stablehlo.broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"stablehlo.compare", "", "comparison_direction"},
    {"stablehlo.compare", "", "compare_type"},
    {"stablehlo.concatenate", "dim", "dimension"},
    {"stablehlo.convolution", "stride", "window_strides"},
    {"stablehlo.convolution", "pad", "padding"},
    {"stablehlo.convolution", "lhs_dilate", "lhs_dilation"},
    {"stablehlo.convolution", "rhs_dilate", "rhs_dilation"},
    {"stablehlo.convolution", "reverse", "window_reversal"},
    {"stablehlo.dot", "precision", "precision_config"},
    {"stablehlo.dynamic_broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"stablehlo.dynamic_iota", "dim", "iota_dimension"},
    {"stablehlo.dynamic_slice", "sizes", "slice_sizes"},
    {"stablehlo.einsum", "config", "einsum_config"},
    {"stablehlo.fft", "type", "fft_type"},
    {"stablehlo.fft", "length", "fft_length"},
    {"stablehlo.get_dimension_size", "dim", "dimension"},
    {"stablehlo.iota", "dim", "iota_dimension"},
    {"stablehlo.pad", "low", "edge_padding_low"},
    {"stablehlo.pad", "high", "edge_padding_high"},
    {"stablehlo.pad", "interior", "interior_padding"},
    {"stablehlo.reverse", "dims", "dimensions"},
    {"stablehlo.rng", "distribution", "rng_distribution"},
    {"stablehlo.rng_bit_generator", "algorithm", "rng_algorithm"},
    {"stablehlo.set_dimension_size", "dim", "dimension"},
    {"stablehlo.transpose", "dims", "permutation"},
    {"stablehlo.unary_einsum", "config", "einsum_config"},
    {"arith.cmpi", "", "predicate"},
    {"check.expect_almost_eq_const", "", "value"},
    {"check.expect_eq_const", "", "value"},
    {"check.expect_serialized_eq", "iter", "iteration"},
    {"shape.const_shape", "", "shape"},
    {"shape.const_size", "", "value"},
};

class OpSyntax {
 public:
  OpSyntax(FunctionParser& parser, const OpMeaning& meaning, bool has_results, FoundOp& op)
      : parser_(parser), scanner_(parser.scanner()), meaning_(meaning), has_results_(has_results), op_(op) {}

  void Parse();

 private:
  std::string_view AttributeFor(std::string_view keyword) const;
  void ParseItem();
  void ParseItems();
  void ParseAssignment(std::string_view keyword);
  void ParseDictionary() { parser_.attributes().ParseOptionalDictionary(op_.attributes); }
  void ParseDictionaryAfterKeyword();
  void ParseDictionaryAndTypes();
  void SetResultsFromShortForm(std::vector<Type> types);
  void AddOperand() { op_.operands.push_back(parser_.ParseOperand()); }
  void AddRegion(std::vector<Argument> arguments) { op_.regions.push_back(parser_.ParseRegion(arguments)); }

  void ParseUsual();
  void ParseCall();
  void ParseComposite();
  void ParseConstant();
  void ParseConvolution();
  void ParseDotGeneral();
  void ParseExtract();
  void ParseGetTupleElement();
  void ParseHint();
  void ParseManualComputation();
  void ParseOptimizationBarrier();
  void ParseReduce();
  void ParseReducePrecision();
  void ParseScan();
  void ParseShardingConstraint();
  void ParseSlice();
  void ParseWhile();

  FunctionParser& parser_;
  Scanner& scanner_;
  const OpMeaning& meaning_;
  bool has_results_;
  FoundOp& op_;
};

void OpSyntax::Parse() {
  static const absl::flat_hash_map<std::string_view, void (OpSyntax::*)()> special_forms = {
      {"arith.constant", &OpSyntax::ParseConstant},
      {"chlo.constant", &OpSyntax::ParseConstant},
      {"chlo.scan", &OpSyntax::ParseScan},
      {"func.call", &OpSyntax::ParseCall},
      {"sdy.manual_computation", &OpSyntax::ParseManualComputation},
      {"sdy.propagation_barrier", &OpSyntax::ParseHint},
      {"sdy.reshard", &OpSyntax::ParseShardingConstraint},
      {"sdy.sharding_constraint", &OpSyntax::ParseShardingConstraint},
      {"sdy.sharding_group", &OpSyntax::ParseHint},
      {"stablehlo.composite", &OpSyntax::ParseComposite},
      {"stablehlo.constant", &OpSyntax::ParseConstant},
      {"stablehlo.convolution", &OpSyntax::ParseConvolution},
      {"stablehlo.custom_call", &OpSyntax::ParseCall},
      {"stablehlo.dot_general", &OpSyntax::ParseDotGeneral},
      {"stablehlo.get_tuple_element", &OpSyntax::ParseGetTupleElement},
      {"stablehlo.optimization_barrier", &OpSyntax::ParseOptimizationBarrier},
      {"stablehlo.reduce", &OpSyntax::ParseReduce},
      {"stablehlo.reduce_precision", &OpSyntax::ParseReducePrecision},
      {"stablehlo.slice", &OpSyntax::ParseSlice},
      {"stablehlo.while", &OpSyntax::ParseWhile},
      {"tensor.extract", &OpSyntax::ParseExtract},
  };
  const auto special = special_forms.find(meaning_.name);
  (this->*(special == special_forms.end() ? &OpSyntax::ParseUsual : special->second))();
}

// Empty if the op takes no more items without a keyword.
std::string_view OpSyntax::AttributeFor(std::string_view keyword) const {
  for (const Keyword& row : kKeywords) {
    if (row.op == meaning_.name && row.keyword == keyword && op_.attributes.Find(row.attribute) == nullptr) {
      return row.attribute;
    }
  }
  return keyword;
}

void OpSyntax::ParseItem() {
  if (scanner_.NextIs("%")) return AddOperand();
  const size_t start = scanner_.Position();
  std::string_view keyword = scanner_.PeekWord();
  if (keyword.empty() || !scanner_.AcceptWord(keyword) || !scanner_.Accept("=")) {
    keyword = {};
    scanner_.Seek(start);
  }
  const std::string_view attribute = AttributeFor(keyword);
  if (attribute.empty()) throw scanner_.Unexpected(fmt::format("an operand of {}", meaning_.name));
  op_.attributes.Set(attribute, parser_.attributes().ParseUntyped());
}

void OpSyntax::ParseItems() {
  if (scanner_.NextIs("(")) return scanner_.List("(", ")", [&] { ParseItem(); });
  if (scanner_.NextIs(":") || scanner_.NextIs("{") || scanner_.NextIs("}") || scanner_.PeekWord() == "loc") return;
  do {
    ParseItem();
  } while (scanner_.Accept(","));
}

// `keyword =`, before a value that has a syntax of its own.
void OpSyntax::ParseAssignment(std::string_view keyword) {
  scanner_.ExpectWord(keyword);
  scanner_.Expect("=");
}

void OpSyntax::ParseDictionaryAfterKeyword() {
  if (scanner_.AcceptWord("attributes")) ParseDictionary();
}

void OpSyntax::ParseDictionaryAndTypes() {
  ParseDictionary();
  if (!scanner_.Accept(":")) return;
  if (scanner_.NextIs("(")) return parser_.ParseFunctionalType(op_);
  ParseDictionary();  // The check dialect has it here.
  std::vector<Type> types = ParseTypes(scanner_);
  if (scanner_.Accept("->") || scanner_.AcceptWord("to")) {
    types = ParseResultTypes(scanner_);
    op_.result_types.assign(types.begin(), types.end());
  } else {
    SetResultsFromShortForm(std::move(types));
  }
}

// Without an arrow the text lists only the types from which the others follow, and the result's comes last.
void OpSyntax::SetResultsFromShortForm(std::vector<Type> types) {
  if (meaning_.role == OpMeaning::Role::kReturn || meaning_.kind == OpKind::kOptimizationBarrier) {
    if (types != TypesOf(op_.operands)) {
      throw InvalidArgument("the operands of {} are used as {}, and were defined as {}", meaning_.name,
                            Type::Tuple(types), Type::Tuple(TypesOf(op_.operands)));
    }
    op_.result_types.assign(types.begin(), types.end());
  } else if (meaning_.name == "arith.cmpi") {
    op_.result_types = {types.back().WithElement(ElementType::kBool)};
  } else if (meaning_.name == "tensor.dim") {
    op_.result_types = {Type(ElementType::kI64, {})};
  } else if (meaning_.kind != OpKind::kForeign || has_results_) {
    op_.result_types = {std::move(types.back())};
  }
}

void OpSyntax::ParseUsual() {
  ParseItems();
  ParseDictionaryAndTypes();
  if (meaning_.name == "shape.const_size") op_.result_types = {Type(ElementType::kI64, {})};
}

void OpSyntax::ParseCall() {
  op_.attributes.Set(meaning_.kind == OpKind::kCall ? "callee" : "call_target_name", scanner_.Symbol());
  parser_.ParseOperandList(op_.operands);
  ParseDictionaryAndTypes();
}

void OpSyntax::ParseComposite() {
  op_.attributes.Set("name", scanner_.String());
  if (scanner_.NextIs("%")) ParseItems();
  parser_.ParseOptionalRegionList(op_);
  ParseDictionaryAndTypes();
}

void OpSyntax::ParseConstant() {
  // A constant whose type is not its value's, such as a quantized one, is written `() {value = ...} : () -> type`.
  if (scanner_.NextIs("(")) {
    parser_.ParseOperandList(op_.operands);
    parser_.attributes().ParseOptionalProperties(op_.attributes);
    return ParseDictionaryAndTypes();
  }
  ParseDictionary();
  Literal value = parser_.attributes().ParseLiteral();
  op_.result_types = {value.type()};
  op_.attributes.Set("value", std::move(value));
}

void OpSyntax::ParseConvolution() {
  parser_.ParseOperandList(op_.operands);
  ParseAssignment("dim_numbers");
  op_.attributes = parser_.attributes().ParseConvolutionDimensions();
  scanner_.Expect(",");
  ParseAssignment("window");
  scanner_.List("{", "}", [&] { ParseItem(); });
  ParseDictionaryAndTypes();
}

// `%lhs, %rhs, batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = [...], algorithm = <...>`.
void OpSyntax::ParseDotGeneral() {
  AddOperand();
  scanner_.Expect(",");
  AddOperand();
  while (scanner_.Accept(",")) {
    const std::string_view keyword = scanner_.PeekWord();
    if (keyword == "precision" || keyword == "algorithm") {
      ParseAssignment(keyword);
      scanner_.SkipBracketed();
      continue;
    }
    const bool is_batching = keyword == "batching_dims";
    ParseAssignment(is_batching ? keyword : "contracting_dims");
    op_.attributes.Set(is_batching ? "lhs_batching_dimensions" : "lhs_contracting_dimensions",
                       parser_.attributes().Parse());
    scanner_.Expect("x");
    op_.attributes.Set(is_batching ? "rhs_batching_dimensions" : "rhs_contracting_dimensions",
                       parser_.attributes().Parse());
  }
  ParseDictionaryAndTypes();
}

// `%tensor[%i, %j] : the tensor's type`.
void OpSyntax::ParseExtract() {
  AddOperand();
  scanner_.List("[", "]", [&] { AddOperand(); });
  ParseDictionary();
  scanner_.Expect(":");
  op_.result_types = {ParseType(scanner_).WithDims({})};
}

void OpSyntax::ParseGetTupleElement() {
  AddOperand();
  scanner_.Expect("[");
  op_.attributes.Set("index", scanner_.Integer());
  scanner_.Expect("]");
  ParseDictionaryAndTypes();
}

// `%operand keyword=value`, without a comma.
void OpSyntax::ParseHint() {
  AddOperand();
  ParseItem();
  ParseDictionaryAndTypes();
}

void OpSyntax::ParseManualComputation() {
  parser_.ParseOperandList(op_.operands);
  ParseAssignment("in_shardings");
  op_.attributes.Set("in_shardings", ParseShardings(scanner_));
  ParseAssignment("out_shardings");
  op_.attributes.Set("out_shardings", ParseShardings(scanner_));
  ParseAssignment("manual_axes");
  op_.attributes.Set("manual_axes", ParseAxisNames(scanner_));
  AddRegion(parser_.ParseArguments());
  ParseDictionaryAndTypes();
}

void OpSyntax::ParseOptimizationBarrier() {
  ParseDictionary();
  ParseUsual();
}

// `(%a init: %x), (%b init: %y) across dimensions = [0] : types reducer(%a0: t, %a1: t) (%b0: t, %b1: t) { ... }`,
// or `(%a init: %x) applies stablehlo.add across dimensions = [0] : types`.
void OpSyntax::ParseReduce() {
  Values initial_values;
  do {
    scanner_.Expect("(");
    AddOperand();
    scanner_.ExpectWord("init");
    scanner_.Expect(":");
    initial_values.push_back(parser_.ParseOperand());
    scanner_.Expect(")");
  } while (scanner_.Accept(","));
  op_.operands.insert(op_.operands.end(), initial_values.begin(), initial_values.end());

  if (scanner_.AcceptWord("applies")) {
    op_.regions.push_back(parser_.MakeBinaryRegion(parser_.ParseOpName(), op_.operands[0]->type.WithDims({})));
  }
  scanner_.ExpectWord("across");
  ParseItem();
  ParseDictionaryAndTypes();
  if (!op_.regions.empty()) return;

  // The text pairs the arguments by input; the region takes every accumulator first.
  scanner_.ExpectWord("reducer");
  std::vector<Argument> arguments(2 * initial_values.size());
  for (size_t i = 0; i < initial_values.size(); ++i) {
    std::vector<Argument> pair = parser_.ParseArguments();
    if (pair.size() != 2) throw InvalidArgument("a reducer has 2 arguments for each input, got {}", pair.size());
    arguments[i] = std::move(pair[0]);
    arguments[initial_values.size() + i] = std::move(pair[1]);
  }
  AddRegion(std::move(arguments));
}

// `%operand, format = e5m10`.
void OpSyntax::ParseReducePrecision() {
  AddOperand();
  scanner_.Expect(",");
  ParseAssignment("format");
  scanner_.Expect("e");
  op_.attributes.Set("exponent_bits", scanner_.Integer());
  scanner_.Expect("m");
  op_.attributes.Set("mantissa_bits", scanner_.Integer());
  ParseDictionaryAndTypes();
}

// `(%inputs) inits(%carries) dimension=0 { ... } : types`.
void OpSyntax::ParseScan() {
  parser_.ParseOperandList(op_.operands);
  const int64_t inputs = std::ssize(op_.operands);
  scanner_.ExpectWord("inits");
  parser_.ParseOperandList(op_.operands);
  const int64_t carries = std::ssize(op_.operands) - inputs;
  ParseItem();
  ParseDictionaryAfterKeyword();
  AddRegion({});
  ParseDictionaryAndTypes();
  op_.attributes.Set("operandSegmentSizes", Dims{inputs, carries});
  op_.attributes.Set("resultSegmentSizes", Dims{std::ssize(op_.result_types) - carries, carries});
}

void OpSyntax::ParseShardingConstraint() {
  AddOperand();
  op_.attributes.Set("sharding", ParseSharding(scanner_));
  ParseDictionaryAndTypes();
}

// `%operand [start:limit, start:limit:stride]`.
void OpSyntax::ParseSlice() {
  AddOperand();
  Dims starts;
  Dims limits;
  Dims strides;
  scanner_.List("[", "]", [&] {
    starts.push_back(scanner_.Integer());
    scanner_.Expect(":");
    limits.push_back(scanner_.Integer());
    strides.push_back(scanner_.Accept(":") ? scanner_.Integer() : 1);
  });
  op_.attributes = {{"start_indices", starts}, {"limit_indices", limits}, {"strides", strides}};
  ParseDictionaryAndTypes();
}

// `(%name = %initial, ...) : types cond { ... } do { ... }`.
void OpSyntax::ParseWhile() {
  std::vector<Argument> arguments;
  scanner_.List("(", ")", [&] {
    arguments.push_back({.name = scanner_.Name('%')});
    scanner_.Expect("=");
    AddOperand();
  });
  const std::vector<Type> types = scanner_.Accept(":") ? ParseTypes(scanner_) : std::vector<Type>();
  if (types.size() != arguments.size()) {
    throw InvalidArgument("there are {} types for {} loop variables", types.size(), arguments.size());
  }
  for (size_t i = 0; i < types.size(); ++i) arguments[i].type = types[i];
  op_.result_types.assign(types.begin(), types.end());
  ParseDictionaryAfterKeyword();
  scanner_.ExpectWord("cond");
  AddRegion(arguments);
  scanner_.ExpectWord("do");
  AddRegion(arguments);
}

}  // namespace

void ParsePrettyOp(FunctionParser& parser, const OpMeaning& meaning, bool has_results, FoundOp& op) {
  OpSyntax(parser, meaning, has_results, op).Parse();
}

}  // namespace berth::text
