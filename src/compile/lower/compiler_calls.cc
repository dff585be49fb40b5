// The custom calls that name no library function: frameworks use them for hints, and for ops that StableHLO lacks.
#include <absl/strings/str_replace.h>

#include "base/error.h"
#include "compile/lower/named_ops.h"

namespace berth {
namespace {

using enum OpKind;

Value* OperandAt(const Values& operands, size_t position) {
  if (position >= operands.size()) throw InvalidArgument("operand {} is missing", position);
  return operands[position];
}

const Function& CalledFunction(const Lowering& lowering, const Op& op) {
  const Attribute* called = op.attributes.Find("called_computations");
  const auto* names = called == nullptr ? nullptr : called->As<Attribute::List>();
  if (names == nullptr || names->size() != 1) throw InvalidArgument("called_computations must name one function");
  return lowering.module().function(*names->front().As<std::string>());
}

// The contents are unspecified, and zeros keep every run the same.
Values LowerAllocate(Lowering& lowering, const Op& op, const Values& /*operands*/) {
  if (op.results.size() != 1) throw InvalidArgument("there must be one result, got {}", op.results.size());
  return {lowering.builder().Zeros(op.type())};
}

// The operands are the condition, and the numbers that stand for {0}, {1} and so on in the message.
Values LowerShapeAssertion(Lowering& /*lowering*/, const Op& op, const Values& operands) {
  if (KnownInt(OperandAt(operands, 0)) != 0) return {};
  std::vector<std::pair<std::string, std::string>> numbers;
  for (size_t i = 1; i < operands.size(); ++i) {
    numbers.emplace_back(fmt::format("{{{}}}", i - 1), std::to_string(KnownInt(operands[i])));
  }
  throw InvalidArgument("{}", absl::StrReplaceAll(op.attributes.String("error_message"), numbers))
      .WithAdvice("Pass arguments whose shapes fit the exported signature, with equal sizes for equal symbols.");
}

// An op of MHLO that travels as a custom call has its attributes in a dictionary.
Values LowerAsChlo(std::string_view name, Lowering& lowering, const Op& op, const Values& operands) {
  Op chlo = op;
  if (op.attributes.Find("mhlo.attributes") != nullptr) chlo.attributes = op.attributes.Dictionary("mhlo.attributes");
  chlo.kind = kForeign;
  return *LowerByName(ChloOps(), name, lowering, chlo, operands);
}

Values LowerMhloErf(Lowering& lowering, const Op& op, const Values& operands) {
  return LowerAsChlo("chlo.erf", lowering, op, operands);
}

Values LowerMhloTan(Lowering& lowering, const Op& op, const Values& operands) {
  return LowerAsChlo("chlo.tan", lowering, op, operands);
}

Values LowerMhloTopK(Lowering& lowering, const Op& op, const Values& operands) {
  return LowerAsChlo("chlo.top_k", lowering, op, operands);
}

Values LowerDynamicTopK(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  return TopK(lowering.builder(), operands[0], KnownInt(operands[1]));
}

// Exact: sorts the inputs by the comparator and keeps the front. The operands are the inputs, an initial value for each
// and, in the dynamic form, how many to keep.
Values LowerApproximateTopK(Lowering& lowering, const Op& op, const Values& operands) {
  const Attributes& config = op.attributes.Dictionary(
      op.attributes.Find("backend_config") != nullptr ? "backend_config" : "mhlo.backend_config");
  const size_t count = op.results.size();
  Values inputs;
  for (size_t i = 0; i < count; ++i) inputs.push_back(OperandAt(operands, i));
  const int64_t axis = config.Int("reduction_dim");
  const Function& comparator = CalledFunction(lowering, op);
  Values sorted = lowering.Inside(comparator)
                      .LowerStandIn(kSort, inputs, TypesOf(inputs), {{"dimension", axis}}, {comparator.body});

  // Without aggregation the results are longer than was asked, and their type says by how much.
  int64_t kept = axis < op.type().rank() ? op.type().dim(axis) : kUnknownDim;
  if (kept == kUnknownDim) {
    kept = config.Find("top_k") != nullptr ? config.Int("top_k") : KnownInt(OperandAt(operands, 2 * count));
  }
  if (kept < 0 || kept > inputs[0]->type.dim(axis)) {
    throw InvalidArgument("cannot take the top {} along dimension {} of {}", kept, axis, inputs[0]->type);
  }
  for (Value*& value : sorted) value = lowering.builder().Slice(value, axis, 0, kept);
  return sorted;
}

// The operands are the inputs, their initial values, and then the window's five lists.
Values LowerDynamicReduceWindow(Lowering& lowering, const Op& op, const Values& operands) {
  size_t position = 2 * op.results.size();
  Attributes window;
  for (const char* name : {"window_dimensions", "window_strides", "base_dilations", "window_dilations", "padding"}) {
    window.Set(name, KnownInts(OperandAt(operands, position++)));
  }
  const Values reduced(operands.begin(), operands.begin() + 2 * op.results.size());
  const Function& body = CalledFunction(lowering, op);
  return lowering.Inside(body).LowerStandIn(kReduceWindow, reduced, TypesOf(op.results), window, {body.body});
}

Values LowerDynamicRandomBits(Lowering& lowering, const Op& op, const Values& operands) {
  if (op.results.size() != 2) throw InvalidArgument("there must be two results, got {}", op.results.size());
  const Type bits(op.results[1]->type.element(), KnownInts(operands[1]));
  return lowering.LowerStandIn(kRngBitGenerator, {operands[0]}, {operands[0]->type, bits},
                               {{"rng_algorithm", op.attributes.String("rng_algorithm")}});
}

// clang-format off
constexpr NamedOp kCalls[] = {
    // These only say where a value lives and how it is laid out, which on one device is settled.
    {"LayoutConstraint",                               1, Forward},
    {"MoveToDevice",                                   1, Forward},
    {"MoveToHost",                                     1, Forward},
    {"SPMDFullToShardShape",                           1, Forward},
    {"SPMDShardToFullShape",                           1, Forward},
    {"Sharding",                                       1, Forward},
    {"annotate_device_placement",                      1, Forward},
    {"xla.sdy.FuncResultSharding",                     1, Forward},

    {"AllocateBuffer",                                 0, LowerAllocate},
    {"ApproxTopK",                          OpInfo::kAny, LowerApproximateTopK},
    {"mhlo.erf",                                       1, LowerMhloErf},
    {"mhlo.tan",                                       1, LowerMhloTan},
    {"mhlo.topk",                                      1, LowerMhloTopK},
    {"shape_assertion",                     OpInfo::kAny, LowerShapeAssertion},
    {"stablehlo.dynamic_approx_top_k",      OpInfo::kAny, LowerApproximateTopK},
    {"stablehlo.dynamic_reduce_window",     OpInfo::kAny, LowerDynamicReduceWindow},
    {"stablehlo.dynamic_rng_bit_generator",            2, LowerDynamicRandomBits},
    {"stablehlo.dynamic_top_k",                        2, LowerDynamicTopK},
};
// clang-format on

}  // namespace

std::span<const NamedOp> CompilerCalls() { return kCalls; }

}  // namespace berth
