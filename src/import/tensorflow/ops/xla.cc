// The ops that spell XLA's own, and the StableHLO modules that jax2tf embeds.
#include "base/protobuf.h"
#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

bool IsToken(const Type& type) { return type.kind() == Type::Kind::kToken; }

// Before the node's inputs, the module takes which of its platforms it runs on if it has several, and then tokens.
Items CallModule(const Call& call) {
  if (!call.node.Functions("function_list").empty()) throw UnsupportedForm("calling TensorFlow from JAX with call_tf");
  const Function& callee = call.emitter.Import(call.node.String("module"));
  const Values& parameters = callee.body.arguments;
  const std::vector<std::string_view> platforms = call.node.Strings("platforms");
  Tensors operands;
  if (platforms.size() > 1) {
    const int64_t cpu = std::ranges::find(platforms, "CPU") - platforms.begin();
    operands.push_back(Integer(call.emitter, parameters.at(0)->type.element(), cpu % std::ssize(platforms)));
  }
  while (operands.size() < parameters.size() && IsToken(parameters[operands.size()]->type)) {
    operands.push_back(call.emitter.EmitOne(OpKind::kCreateToken, {}, Type::Token()));
  }
  for (const Tensor input : call.Range(0, call.size())) operands.push_back(input);
  Tensors results = call.emitter.CallImported(callee, operands);
  std::erase_if(results, [](Tensor result) { return IsToken(result.type()); });
  return ToItems(results);
}

Tensor XlaDot(const Call& call) {
  enum Field { kLhsSummed = 1, kRhsSummed = 2, kLhsBatch = 3, kRhsBatch = 4 };
  const auto axes = [&](Field field) {
    const std::vector<int64_t> numbers = protobuf::FindNumbers(call.node.String("dimension_numbers"), field);
    return Dims(numbers.begin(), numbers.end());
  };
  const ElementType element = call.node.Element("preferred_element_type", call[0].element());
  return Dot(Convert(call[0], element), Convert(call[1], element),
             {axes(kLhsBatch), axes(kRhsBatch), axes(kLhsSummed), axes(kRhsSummed)});
}

Tensor XlaDynamicSlice(const Call& call) {
  Tensor x = call[0];
  const Dims sizes = KnownShape(RequireDims(call[2], {x.rank()}));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (sizes[axis] > x.dim(axis))
      throw InvalidArgument("a slice of {} does not fit {}", ToString(sizes), call[0].type());
    x = DynamicSlice(x, axis, At(call[1], 0, axis), sizes[axis]);
  }
  return x;
}

Tensor XlaDynamicUpdate(const Call& call) {
  Tensors starts;
  for (int64_t axis = 0; axis < call[0].rank(); ++axis) starts.push_back(At(call[2], 0, axis));
  return DynamicUpdate(call[0], call[1], starts);
}

Tensor XlaPad(const Call& call) {
  return Pad(call[0], call[1], KnownInts(call[2]), KnownInts(call[3]),
             KnownShape(RequireDims(call[4], {call[0].rank()})));
}

// clang-format off
constexpr OpRow kOps[] = {
    {"XlaCallModule",                      CallModule},
    {"XlaDot XlaDotV2",                    XlaDot},
    {"XlaDynamicSlice",                    XlaDynamicSlice},
    {"XlaDynamicUpdateSlice",              XlaDynamicUpdate},
    {"XlaPad",                             XlaPad},
    {"XlaOptimizationBarrier XlaSharding", [](const Call& call) { return call.ItemsFrom(0); }},
};
// clang-format on

}  // namespace

OpRows XlaOps() { return kOps; }

}  // namespace berth::tensorflow
