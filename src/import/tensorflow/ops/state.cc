// Variables and lookup tables, and how they are restored from a checkpoint.
#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

Items Handle(const Call& call) {
  // TensorFlow gives this name to every resource that has none.
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const std::string_view shared = call.node.String("shared_name", "");
  const std::string_view name = shared.empty() || shared == kAnonymous ? call.node.name : shared;
  const std::string_view container = call.node.String("container", "");
  return {Resource{.name = container.empty() ? std::string(name) : fmt::format("{}/{}", container, name),
                   .is_reference = call.node.op.starts_with("Variable")}};
}

Tensor Current(const Call& call) { return AsTensor(call.translator.Read(call.ResourceName(0))); }

// TensorFlow 1's ops pass the variable on, and later ones have no result.
Items Store(const Call& call, Item value) {
  call.translator.Write(call.ResourceName(0), std::move(value));
  return {call.item(0)};
}

template <OpKind kKind>
Items Update(const Call& call) {
  return Store(call, Apply(kKind, Current(call), RequireDims(call[1], Current(call).dims())));
}

Tensor IsInitialized(const Call& call) {
  const std::string& name = call.ResourceName(0);
  return Integer(call.emitter, kBool,
                 call.translator.state().contains(name) || !IsAbsent(call.translator.Initial(name)));
}

Tensor GatherRows(const Call& call) {
  const int64_t given_batch = call.node.Int("batch_dims", 0);
  const int64_t batch_rank = given_batch < 0 ? given_batch + call[1].rank() : given_batch;
  call.CheckIndices(call[1], Current(call).dim(batch_rank));
  return Gather(Current(call), call[1], batch_rank, batch_rank);
}

Tensor GatherSlices(const Call& call) {
  call.CheckIndexVectors(call[1], Current(call).dims());
  return GatherNd(Current(call), call[1]);
}

// The op's name says whether its indices are vectors, and ends with how updates are combined.
Items Scatter(const Call& call) {
  constexpr std::pair<std::string_view, OpKind> kCombiners[] = {
      {"Add", kAdd}, {"Sub", kAdd}, {"Mul", kMultiply}, {"Min", kMinimum}, {"Max", kMaximum}};
  const std::string_view op = call.node.op;
  std::optional<OpKind> combiner;
  for (const auto& [ending, kind] : kCombiners) {
    if (op.ends_with(ending)) combiner = kind;
  }
  const Tensor indices = op.find("ScatterNd") == std::string_view::npos ? ExpandDims(call[1], -1) : call[1];
  call.CheckIndexVectors(indices, Current(call).dims());
  return Store(call, ScatterNd(Current(call), indices, op.ends_with("Sub") ? -call[2] : call[2], combiner));
}

// The path that the graph gives is ignored: only the model's own checkpoint is ever read.
Items Restore(const Call& call) {
  const std::vector<std::string>& keys = call.Texts(1);
  const std::vector<DataType> types = call.node.TypeNumbers("dtypes");
  Items values;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!call.Texts(2).at(i).empty()) {
      throw Unimplemented("the variable {} is partitioned", keys[i])
          .WithAdvice("Save the model without a partitioner.");
    }
    const std::optional<ElementType> element = NumericType(types.at(i));
    if (!element) {
      values.emplace_back(Strings());
      continue;
    }
    const HostTensor tensor = call.translator.environment().ReadCheckpoint(keys[i]);
    if (tensor.type.element() != element) {
      throw DataLoss("the checkpoint holds {} as {}, and the model wants {}", keys[i], tensor.type, *element)
          .WithAdvice("Use the variables folder that was saved with this saved_model.pb.");
    }
    values.emplace_back(call.emitter.Parameter(tensor.type, tensor));
  }
  return values;
}

// A table is two variables: its keys in order, and their values.
std::string KeysName(const Call& call) { return call.ResourceName(0) + "/keys"; }
std::string ValuesName(const Call& call) { return call.ResourceName(0) + "/values"; }

// A table of strings stays empty. It does no harm unless a signature looks in it, and that one is refused.
void FillTable(const Call& call) {
  if (std::holds_alternative<Strings>(call.item(1)) || std::holds_alternative<Strings>(call.item(2))) return;
  const Tensors sorted = SortWithPositions(RequireRank(call[1], 1));
  call.translator.Write(KeysName(call), sorted[0]);
  call.translator.Write(ValuesName(call), Gather(call[2], sorted[1], 0));
}

Tensor LookUp(const Call& call) {
  const Tensor wanted = call[1];
  const Tensor otherwise = call[2];
  const Tensor keys = AsTensor(call.translator.Read(KeysName(call)));
  const Tensor values = AsTensor(call.translator.Read(ValuesName(call)));
  const Tensor positions = SearchSorted(keys, wanted, false);
  const Tensor is_found = (positions < keys.count()) & Equal(Gather(keys, positions, 0), wanted);
  const Tensor found = Gather(values, positions, 0);
  return Select(BroadcastInDim(is_found, found.dims(), Sequence(wanted.rank())), found, otherwise);
}

Tensor TableSize(const Call& call) {
  return Integer(call.emitter, kI64, AsTensor(call.translator.Read(KeysName(call))).count());
}

Tensor VariableShape(const Call& call) {
  return Integers(call.emitter, call.node.Element("out_type", kI32), Current(call).dims());
}

// clang-format off
constexpr OpRow kOps[] = {
    {"HashTableV2 MutableHashTableOfTensorsV2 MutableHashTableV2", Handle},
    {"SummaryWriter VarHandleOp Variable VariableV2", Handle},
    {"AssignAdd AssignAddVariableOp",           Update<kAdd>},
    {"AssignSub AssignSubVariableOp",           Update<kSubtract>},
    {"InitializeTableV2 LookupTableImportV2",   FillTable},
    {"IsVariableInitialized VarIsInitializedOp", IsInitialized},
    {"LookupTableFindV2",                       LookUp},
    {"LookupTableSizeV2",                       TableSize},
    {"ReadVariableOp",                          Current},
    {"ResourceGather",                          GatherRows},
    {"ResourceGatherNd",                        GatherSlices},
    {"RestoreV2",                               Restore},
    {"VariableShape",                           VariableShape},
    {"ResourceScatterAdd ResourceScatterMax ResourceScatterMin ResourceScatterMul ResourceScatterNdAdd "
     "ResourceScatterNdMax ResourceScatterNdMin ResourceScatterNdSub ResourceScatterNdUpdate ResourceScatterSub "
     "ResourceScatterUpdate ScatterAdd ScatterSub ScatterUpdate", Scatter},
    {"Assign AssignVariableOp", [](const Call& call) { return Store(call, call.ValueOf(1)); }},
    {"ResourceStridedSliceAssign StridedSliceAssign",
     [](const Call& call) { return Store(call, UpdateStridedSlice(call, 1, Current(call), call[4])); }},
};
// clang-format on

}  // namespace

OpRows StateOps() { return kOps; }

}  // namespace berth::tensorflow
