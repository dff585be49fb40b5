// Walks the function once. For each op it chooses the axes that split its factors, reshards the operands to match,
// emits the op on the shares, and reshards the results to what propagation settled. A value keeps every form that it
// has had, so that a user takes the one that suits it; the collectives for forms that nobody takes are dropped at the
// end.
#include "compile/shard/partition.h"

#include "base/error.h"
#include "compile/core/core_ops.h"
#include "compile/flatten.h"
#include "compile/lower/lowering.h"
#include "compile/shard/local_op.h"
#include "compile/shard/propagation.h"
#include "compile/shard/splitting.h"
#include "ir/verifier.h"

namespace berth {
namespace shard {
namespace {

using enum OpKind;

// Of the large values that have been gathered, only the latest few are used again. A fully sharded model thus gathers
// its weights anew for the backward pass, and never holds them all.
constexpr int64_t kKeptGatheredCopies = 2;
constexpr int64_t kMinLargeBytes = 64 << 10;

class Partitioner {
 public:
  Partitioner(const Module& flat, const PartitionOptions& options, Partitioned& result)
      : source_(flat.entry()),
        grid_(options.grid),
        table_(grid_.partitions),
        reader_(flat, table_),
        settled_(Propagate(source_, reader_, table_, options)),
        result_(result),
        emitter_(result.module.functions["main"], table_, grid_),
        copier_(source_, emitter_.function()),
        values_(source_.value_count()) {}

  void Run() {
    Function& function = emitter_.function();
    function.name = source_.name;
    function.argument_attributes = source_.argument_attributes;
    CountUses(source_.body);
    for (const Value* argument : source_.body.arguments) {
      const Sharding& sharding = settled_[argument];
      Define(argument, {function.AddArgument(function.body, table_.LocalType(argument->type, sharding)), sharding});
      result_.parameters.push_back(DistributionOf(argument->type, sharding));
    }
    PartitionOps(source_.body);
    for (const Value* value : source_.body.results) {
      const Sharding& sharding = settled_.results[result_.results.size()];
      function.body.results.push_back(Get(value, sharding));
      result_.results.push_back(DistributionOf(value->type, sharding));
    }
    DropUnusedOps(function);
  }

 private:
  struct Form {
    Share share;
    int64_t gathering = 0;  // For a large gathered copy, which one it is, counting from one.
  };

  struct ValueState {
    int use_count = 0;
    const Region* home = nullptr;  // Among the regions being emitted.
    // The first is as its op made it. One of the first two has the settled sharding.
    std::vector<Form> forms;
  };

  Distribution DistributionOf(const Type& type, const Sharding& sharding) const {
    Distribution distribution = {.type = type};
    for (const Axes& axes : sharding.dims) distribution.cuts.push_back(table_.Size(axes));
    for (int64_t participant = 0; participant < grid_.size(); ++participant) {
      const int64_t device = participant % grid_.partitions;
      distribution.tiles.push_back(table_.Coordinate(Without(sharding.UsedAxes(), sharding.partial), device));
      if (!sharding.partial.empty()) distribution.terms.push_back(table_.Coordinate(sharding.partial, device));
    }
    return distribution;
  }

  void CountUses(const Region& region) {
    for (const Op* op : region.ops) {
      for (const Value* operand : op->operands) ++values_[operand->id].use_count;
      for (const Region& inner : op->regions) CountUses(inner);
    }
    for (const Value* result : region.results) ++values_[result->id].use_count;
  }

  void Define(const Value* value, Share share) {
    ValueState& state = values_[value->id];
    const Sharding& settled = settled_[value];
    state.home = emitter_.region;
    state.forms = {{share}};
    if (share.sharding != settled) state.forms.push_back({{Reshard(emitter_, value->type, share, settled), settled}});
    // The body of a reduction or a sort may use scalars from around it.
    copier_.SetCopies({const_cast<Value*>(value)}, {state.forms.back().share.value});
  }

  // Whether the value's one user can take it as it was made, so that settling it is never paid for.
  bool IsUsedOnlyHere(const Value* value) const {
    return values_[value->id].use_count == 1 && values_[value->id].home == emitter_.region;
  }

  // A tensor that repeats one scalar is made anew in whatever sharding is wanted.
  std::optional<Share> Remake(const Value* value, Sharding wanted) {
    wanted.partial.clear();
    const Type type = table_.LocalType(value->type, wanted);
    if (const Literal* literal = LiteralOf(value); literal != nullptr && literal->is_splat()) {
      return Share{emitter_.Constant(literal->WithType(type)), wanted};
    }
    const Op* broadcast = ProducedBy(value, kBroadcastInDim);
    if (broadcast == nullptr || broadcast->operands[0]->type.rank() != 0) return std::nullopt;
    return Share{emitter_.Broadcast(Get(broadcast->operands[0], Sharding()), type.dims()), wanted};
  }

  bool IsKept(const Form& form) const {
    return form.gathering == 0 || form.gathering + kKeptGatheredCopies > gathering_count_;
  }

  Share BestSource(const Value* value, const Sharding& wanted) {
    if (std::optional<Share> remade = Remake(value, wanted)) return *std::move(remade);
    const std::vector<Form>& forms = values_[value->id].forms;
    for (const Form& form : forms) {
      const Sharding& sharding = form.share.sharding;
      const bool needs_only_slicing =
          sharding.partial == wanted.partial && std::ranges::equal(wanted.dims, sharding.dims, StartsWith);
      const bool is_as_made = &form == forms.data();
      if (needs_only_slicing && IsKept(form) && (is_as_made || !IsUsedOnlyHere(value))) return form.share;
    }
    const Share& as_made = forms[0].share;
    const bool keeps_terms = !wanted.partial.empty() && as_made.sharding.partial == wanted.partial;
    return IsUsedOnlyHere(value) || keeps_terms || as_made.sharding == settled_[value] ? as_made : forms[1].share;
  }

  Value* Get(const Value* value, const Sharding& wanted) {
    for (const Form& form : values_[value->id].forms) {
      if (form.share.sharding == wanted && IsKept(form)) return form.share.value;
    }
    const Share source = BestSource(value, wanted);
    Form form = {{Reshard(emitter_, value->type, source, wanted), wanted}};
    if (form.share.value->type.byte_size() > std::max(source.value->type.byte_size(), kMinLargeBytes)) {
      form.gathering = ++gathering_count_;
    }
    values_[value->id].forms.push_back(form);
    added_forms_.push_back(value);
    return form.share.value;
  }

  Values GetReplicated(const Values& values) {
    Values shares;
    for (const Value* value : values) shares.push_back(Get(value, Sharding::Replicated(value->type)));
    return shares;
  }

  // Each of `values`, in the sharding that was settled for its counterpart.
  Values GetLike(const Values& values, const Values& counterparts) {
    Values shares;
    for (const Value* value : values) shares.push_back(Get(value, settled_[counterparts[shares.size()]]));
    return shares;
  }

  std::vector<Type> SettledTypes(const Values& values) const {
    std::vector<Type> types;
    for (const Value* value : values) types.push_back(table_.LocalType(value->type, settled_[value]));
    return types;
  }

  void DefineSettled(const Values& values, const Values& shares) {
    for (size_t i = 0; i < values.size(); ++i) Define(values[i], {shares[i], settled_[values[i]]});
  }

  void PartitionOps(const Region& region) {
    for (const Op* op : region.ops) {
      emitter_.location = op->location;
      PartitionOp(*op);
    }
  }

  void PartitionOp(const Op& op) {
    if (op.kind == kWhile || op.kind == kCase || op.kind == kIf) return PartitionControlFlow(op);
    if (op.kind == kManualComputation) return InlineManualComputation(op);
    if (op.operands.size() == 1 && op.results.size() == 1) {
      if (op.kind == kShardingConstraint || op.kind == kReshard || IsCallTo(op, "Sharding")) {
        return DefineSettled(op.results, GetLike(op.operands, op.results));
      }
      if (IsCallTo(op, "SPMDFullToShardShape") || IsCallTo(op, "SPMDShardToFullShape")) return Reinterpret(op);
    }
    if (op.kind == kGetDimensionSize) {
      const int64_t size = op.operands[0]->type.dim(op.attributes.Int("dimension"));
      return Define(op.result(), {emitter_.Convert(emitter_.Index(size), op.type().element())});
    }
    if (const std::optional<int64_t> device = OnlyDevice(op)) return RunOnOneDevice(op, *device);
    PartitionByRule(op);
  }

  void PartitionControlFlow(const Op& op) {
    const bool is_loop = op.kind == kWhile;
    const Values operands = is_loop ? GetLike(op.operands, op.results) : GetReplicated(op.operands);
    std::vector<Region> regions;
    for (const Region& region : op.regions) {
      const size_t form_count = added_forms_.size();
      regions.push_back(emitter_.BuildRegion(SettledTypes(region.arguments), [&](const Values& arguments) {
        DefineSettled(region.arguments, arguments);
        PartitionOps(region);
        return is_loop && regions.empty() ? GetReplicated(region.results) : GetLike(region.results, op.results);
      }));
      // What was made inside a region cannot be used after it.
      for (; added_forms_.size() > form_count; added_forms_.pop_back()) {
        values_[added_forms_.back()->id].forms.pop_back();
      }
    }
    Op* local = emitter_.AddOp(op.kind, operands, SettledTypes(op.results));
    local->regions = std::move(regions);
    DefineSettled(op.results, local->results);
  }

  // A device's share of a whole array is also its share of the array inside, so nothing moves at the boundary.
  void InlineManualComputation(const Op& op) {
    const Region& body = op.regions[0];
    const Axes taken_over = Without(reader_.ManualAxes(op), emitter_.manual);
    const auto inside = [&](Sharding sharding) {
      for (Axes& axes : sharding.dims) axes = Without(axes, taken_over);
      sharding.partial = Without(sharding.partial, taken_over);
      return sharding;
    };
    const std::vector<Sharding>& entering = settled_.manual_operands.at(&op);
    Values shares;
    for (const Value* operand : op.operands) shares.push_back(Get(operand, entering[shares.size()]));

    const Axes outer = std::exchange(emitter_.manual, Concatenated(emitter_.manual, taken_over));
    ++manual_depth_;
    for (size_t i = 0; i < shares.size(); ++i) Define(body.arguments[i], {shares[i], inside(entering[i])});
    PartitionOps(body);
    shares.clear();
    for (const Value* result : op.results) shares.push_back(Get(body.results[result->index], inside(settled_[result])));
    --manual_depth_;
    emitter_.manual = outer;
    DefineSettled(op.results, shares);
  }

  // The boundary of a manual computation, as it is written without Shardy.
  void Reinterpret(const Op& op) {
    const Values shares = GetLike(op.operands, op.operands);
    if (TypesOf(shares) != SettledTypes(op.results)) {
      throw InvalidArgument("{}: a share of {} cannot stand for {}", ToString(op.location), op.operands[0]->type,
                            op.type());
    }
    DefineSettled(op.results, shares);
  }

  // Outside a manual computation an effect happens once, however many devices there are.
  std::optional<int64_t> OnlyDevice(const Op& op) const {
    if (manual_depth_ > 0 || IsMarkedManual(op) || grid_.partitions == 1) return std::nullopt;
    const std::optional<int64_t> named = reader_.OnlyDevice(op);
    const bool has_effect = (op.kind == kCustomCall || op.kind == kRng) && HasEffect(op);
    return has_effect ? named.value_or(0) : named;
  }

  void RunOnOneDevice(const Op& op, int64_t device) {
    for (const Value* operand : op.operands) NoteGathering(op, operand, Sharding::Replicated(operand->type));
    const Values operands = GetReplicated(op.operands);
    const std::vector<Type> types = TypesOf(op.results);
    if (std::ranges::count(types, Type::Kind::kTuple, &Type::kind) != 0) {
      throw Unimplemented("{}: an op that runs on one of several devices cannot return a tuple", ToString(op.location))
          .WithAdvice("Return the tuple's members one by one.");
    }
    std::vector<Region> branches;
    branches.push_back(emitter_.BuildRegion({}, [&](const Values&) {
      Op* copy = emitter_.AddOp(op.kind, operands, types, op.attributes);
      for (const Region& region : op.regions) copy->regions.push_back(copier_.CopyRegion(region));
      return copy->results;
    }));
    branches.push_back(emitter_.BuildRegion({}, [&](const Values&) {
      Values zeros;
      for (const Type& type : types) zeros.push_back(emitter_.Zeros(type));
      return zeros;
    }));
    Value* is_chosen = emitter_.IsWithin(emitter_.PerDevice([](int64_t own) { return own; }), device, device + 1);
    Op* choice = emitter_.AddOp(kIf, {is_chosen}, types);
    choice->regions = std::move(branches);
    for (const Value* result : op.results) {
      Value* share = choice->results[result->index];
      if (result->type.is_tensor()) share = emitter_.BroadcastFrom(share, device);
      Define(result, {share, Sharding::Replicated(result->type)});
    }
  }

  void NoteGathering(const Op& op, const Value* operand, const Sharding& needed) {
    if (table_.LocalType(operand->type, needed).element_count() <=
        table_.LocalType(operand->type, settled_[operand]).element_count()) {
      return;
    }
    const std::string name(op.kind == kCustomCall ? op.attributes.String("call_target_name") : op.name());
    result_.gatherings.push_back({name, op.location, operand->type});
  }

  // The axes along which an operand is still a sum that the op could pass on. One that the program does not declare
  // so is passed on only by an op that cannot make it larger, and only if nothing else needs it added up.
  Axes PendingAxes(const Op& op, const Value* operand) const {
    if (!settled_[operand].partial.empty()) return settled_[operand].partial;
    const bool keeps_size =
        op.kind == kAdd || op.kind == kSubtract || op.kind == kNegate || op.kind == kTranspose || op.kind == kReshape;
    return keeps_size && IsUsedOnlyHere(operand) ? values_[operand->id].forms[0].share.sharding.partial : Axes();
  }

  void PartitionByRule(const Op& op) {
    const Rule rule = RuleOf(op);
    std::vector<Axes> pending;
    for (const Value* operand : op.operands) pending.push_back(PendingAxes(op, operand));
    const Axes passed_on = IsLinearIn(op, pending) ? *std::ranges::max_element(pending) : Axes();

    std::vector<const Sharding*> shardings;
    for (const Values* values : {&op.operands, &op.results}) {
      for (const Value* value : *values) shardings.push_back(&settled_[value]);
    }
    const SplitOp split = {op, rule, ChooseAxes(op, rule, shardings, Concatenated(emitter_.manual, passed_on), table_)};

    std::vector<Share> operands;
    for (const Value* operand : op.operands) {
      const size_t index = operands.size();
      Sharding needed = NeededSharding(split, index, settled_[operand], table_);
      if (!passed_on.empty()) needed.partial = pending[index];
      if (IsLastResort(rule, index, settled_[operand], needed)) NoteGathering(op, operand, needed);
      operands.push_back({Get(operand, needed), needed});
    }
    std::vector<Share> results = EmitLocalOp(split, std::move(operands), emitter_, copier_);
    for (const Value* result : op.results) {
      Share& share = results[result->index];
      share.sharding.partial = Concatenated(share.sharding.partial, passed_on);
      std::ranges::sort(share.sharding.partial);
      Define(result, share);
    }
  }

  const Function& source_;
  const Grid grid_;
  AxisTable table_;
  AnnotationReader reader_;
  const Shardings settled_;
  Partitioned& result_;
  Emitter emitter_;
  Copier copier_;
  std::vector<ValueState> values_;
  std::vector<const Value*> added_forms_;  // The value of each form that Get has added, in order.
  int64_t gathering_count_ = 0;
  int manual_depth_ = 0;
};

}  // namespace
}  // namespace shard

Partitioned Partition(const Module& flat, const PartitionOptions& options) {
  options.grid.Check();
  Partitioned result = {.module = {.name = flat.name, .meshes = flat.meshes}};
  SetParticipantGrid(result.module, options.grid);
  for (const auto& [name, function] : flat.functions) {
    if (name != "main") result.module.functions[name] = CopyOf(function);
  }
  shard::Partitioner(flat, options, result).Run();
  // A slip in the partitioner is then an error, and never a kernel that reads out of bounds.
  Verify(result.module);
  return result;
}

}  // namespace berth
