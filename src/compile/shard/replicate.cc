#include "compile/shard/replicate.h"

#include <fmt/format.h>

#include "base/error.h"
#include "compile/flatten.h"
#include "compile/lower/lowering.h"
#include "compile/shard/propagation.h"
#include "compile/shard/rules.h"
#include "ir/sharding.h"

namespace berth {
namespace shard {
namespace {

using enum OpKind;

constexpr std::string_view kSharding = "sdy.sharding";

bool IsVariable(const Function& function, size_t index) {
  return index < function.argument_attributes.size() &&
         function.argument_attributes[index].Find(kIsVariableAttribute) != nullptr;
}

int64_t RowCount(const Value* value) { return value->type.rank() > 0 ? value->type.dim(0) : 0; }

bool IsSplit(const Sharding& sharding) { return !sharding.UsedAxes().empty(); }

Attributes RowSharding(const Type& type, int64_t count, bool splits_rows) {
  Attribute::List dimensions(type.rank(), MakeDimensionSharding({}, true, std::nullopt));
  if (splits_rows) dimensions[0] = MakeDimensionSharding({MakeAxis("replica")}, true, std::nullopt);
  return MakeSharding(MakeMesh({"replica"}, {count}, {}), std::move(dimensions), {}, {}, "sum");
}

Shardings PropagateIn(const Module& flat, AxisTable& table) {
  AnnotationReader reader(flat, table);
  return Propagate(flat.entry(), reader, table, {});
}

// Where every result has the same number of rows, the batch is the arguments that those rows come from.
Dims SourcesOfResultRows(Module& flat) {
  Function& function = flat.functions.at("main");
  int64_t rows = 0;
  for (const Value* result : function.body.results) {
    if (!result->type.is_tensor()) continue;
    if (RowCount(result) < 2 || (rows != 0 && RowCount(result) != rows)) return {};
    rows = RowCount(result);
  }
  if (rows == 0) return {};
  int64_t parts = 2;
  while (rows % parts != 0 && parts < Grid::kMaxSize) ++parts;

  const std::vector<Attributes> saved = std::exchange(function.result_attributes, {});
  for (const Value* result : function.body.results) {
    function.result_attributes.push_back(
        {{std::string(kSharding), RowSharding(result->type, parts, result->type.is_tensor())}});
  }
  AxisTable table(parts);
  const Shardings shardings = PropagateIn(flat, table);
  function.result_attributes = saved;

  Dims batch;
  for (const Value* argument : function.body.arguments) {
    const bool has_rows = RowCount(argument) == rows && !shardings[argument].dims[0].empty();
    if (has_rows && !IsVariable(function, argument->index)) batch.push_back(argument->index);
  }
  return batch;
}

// A training step takes its weights first and its examples last.
Dims LastArgumentsOfOneLength(const Function& function) {
  Dims batch;
  for (const Value* argument : function.body.arguments) {
    if (RowCount(argument) == 0 || IsVariable(function, argument->index)) continue;
    if (!batch.empty() && RowCount(function.body.arguments[batch.back()]) != RowCount(argument)) batch.clear();
    batch.push_back(argument->index);
  }
  return batch;
}

// Follows the rows of the batch through the function.
class RowChecker {
 public:
  RowChecker(const Function& function, const Shardings& shardings, const AxisTable& table, const Dims& batch)
      : shardings_(shardings), table_(table), states_(function.value_count()) {
    for (const int64_t index : batch) states_[function.body.arguments[index]->id].has_rows = true;
    Check(function.body);
  }

 private:
  struct State {
    bool has_rows = false;
    const Op* sum = nullptr;  // The op that summed over the batch, if the value comes from one.
  };

  [[noreturn]] static void Refuse(const Op& op, std::string_view reason) {
    throw InvalidArgument("{} {}", op.kind == kCustomCall ? op.attributes.String("call_target_name") : op.name(),
                          reason)
        .WithContext(ToString(op.location))
        .WithContext("the rows of the batch depend on each other")
        .WithAdvice(
            "Run the model without replicas, or shard it before exporting it. If the wrong arguments were "
            "taken for the batch, name the right ones with --batch.");
  }

  // A sum that a loop carries into its next round is a step of training, and so is not followed there.
  void CheckControlFlow(const Op& op) {
    for (const Region& region : op.regions) {
      for (const Value* argument : region.arguments) {
        states_[argument->id] = {IsSplit(shardings_[argument]), states_[op.operands[argument->index]->id].sum};
      }
      Check(region);
    }
    for (const Value* result : op.results) {
      State& state = states_[result->id];
      for (const Region& region : std::span(op.regions).subspan(op.kind == kWhile ? 1 : 0)) {
        const State& given = states_[region.results[result->index]->id];
        state = {state.has_rows || given.has_rows, given.sum != nullptr ? given.sum : state.sum};
      }
    }
  }

  // The factor that the rows of an operand lie along.
  int64_t RowFactor(const Op& op, const Rule& rule, size_t operand) const {
    const Sharding& sharding = shardings_[op.operands[operand]];
    const std::vector<Axes> by_factor = rule.AxesByFactor(operand, sharding, table_);
    const auto split = std::ranges::find_if(by_factor, [](const Axes& axes) { return !axes.empty(); });
    const int64_t factor = split - by_factor.begin();
    const bool is_own = split != by_factor.end() && (rule.factors[factor].kind == Factor::Kind::kParallel ||
                                                     rule.factors[factor].kind == Factor::Kind::kReduced);
    const auto has_rows = [&](int64_t dim) { return !sharding.dims[dim].empty(); };
    const bool reverses_rows = op.kind == kReverse && std::ranges::any_of(op.attributes.Ints("dimensions"), has_rows);
    if (!is_own || reverses_rows) Refuse(op, fmt::format("works across the rows of a {}", op.operands[operand]->type));
    return factor;
  }

  void CheckOp(const Op& op) {
    const Rule rule = RuleOf(op);
    std::optional<int64_t> factor;
    State state;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const State& operand = states_[op.operands[i]->id];
      if (operand.sum != nullptr) state.sum = operand.sum;
      // An effect, such as a summary, sees the whole batch and gives nothing back.
      if (!operand.has_rows || !IsSplit(shardings_[op.operands[i]]) || op.results.empty()) continue;
      const int64_t own = RowFactor(op, rule, i);
      if (factor.value_or(own) != own) Refuse(op, "pairs each row with every other");
      factor = own;
    }
    if (factor && state.sum != nullptr) Refuse(*state.sum, "combines all the rows, and each row then uses the result");
    if (factor && rule.factors[*factor].kind == Factor::Kind::kReduced) state.sum = &op;
    state.has_rows = factor && state.sum == nullptr;
    for (const Value* result : op.results) states_[result->id] = state;
  }

  void Check(const Region& region) {
    for (const Op* op : region.ops) {
      op->kind == kWhile || op->kind == kCase || op->kind == kIf ? CheckControlFlow(*op) : CheckOp(*op);
    }
  }

  const Shardings& shardings_;
  const AxisTable& table_;
  std::vector<State> states_;
};

}  // namespace
}  // namespace shard

Dims DeclaredBatch(const Function& function, std::span<const std::string> names) {
  const std::vector<std::string> known = ArgumentNames(function);
  Dims batch;
  for (const Value* argument : function.body.arguments) {
    if (names.empty() && shard::RowCount(argument) == kUnknownDim) batch.push_back(argument->index);
  }
  for (const std::string& name : names) {
    batch.push_back(std::ranges::find(known, name) - known.begin());
    if (batch.back() == std::ssize(known)) {
      throw NotFound("the model has no argument named {} to take for the batch", name)
          .WithAdvice("Use a name that `berth inspect` shows.");
    }
  }
  return batch;
}

void Replicate(Module& flat, int64_t count, Dims batch) {
  Function& function = flat.functions.at("main");
  if (batch.empty()) batch = shard::SourcesOfResultRows(flat);
  if (batch.empty()) batch = shard::LastArgumentsOfOneLength(function);
  if (batch.empty()) {
    throw InvalidArgument("the model has no argument with rows for replicas to share")
        .WithAdvice("Run it without replicas.");
  }
  function.argument_attributes.resize(function.body.arguments.size());
  for (const Value* argument : function.body.arguments) {
    const bool is_batch = Contains(batch, argument->index);
    if (is_batch && (shard::RowCount(argument) == 0 || shard::RowCount(argument) % count != 0)) {
      throw InvalidArgument("{} replicas cannot share the {} rows of {} ({}) equally", count, shard::RowCount(argument),
                            ArgumentNames(function)[argument->index], argument->type)
          .WithAdvice("Pad the batch to a multiple of the replicas, or name its arguments with --batch.");
    }
    function.argument_attributes[argument->index].Set(shard::kSharding,
                                                      shard::RowSharding(argument->type, count, is_batch));
  }
  shard::AxisTable table(count);
  const shard::RowChecker checker(function, shard::PropagateIn(flat, table), table, batch);
}

}  // namespace berth
