#include "import/tensorflow/translate/translator.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/translate/control_flow.h"
#include "import/tensorflow/translate/schedule.h"

namespace berth::tensorflow {
namespace {

// Each level takes a few kilobytes of the stack, which on a thread of the caller's may be small.
constexpr int kMaxDepth = 64;
// With functions inlined and loops unrolled.
constexpr int64_t kMaxNodesRun = 2'000'000;

}  // namespace

// One run of a graph's nodes.
class Translator::Execution {
 public:
  Execution(Translator& translator, const Graph& graph, Feeds&& feeds)
      : translator_(translator), graph_(graph), results_(graph.nodes().size()), is_done_(results_.size()) {
    for (auto& [node, items] : feeds) Finish(node, std::move(items));
  }

  Items Run(std::span<const Endpoint> wanted) {
    for (const int node : Schedule(graph_, wanted, is_done_)) {
      if (!is_done_[node]) RunNode(node);
    }
    return Fetch(wanted);
  }

 private:
  void Finish(int node, std::optional<Items> results) {
    results_[node] = std::move(results);
    is_done_[node] = true;
  }

  Item Fetch(const Endpoint& endpoint) const {
    const std::optional<Items>& results = results_[endpoint.node];
    if (!results) return Absent();
    const Node& node = graph_.nodes()[endpoint.node];
    const size_t index = ResultPosition(node.op, endpoint);
    if (index >= results->size()) throw InvalidArgument("{} has no result {}", Describe(node), index);
    return (*results)[index];
  }

  Items Fetch(std::span<const Endpoint> endpoints) const {
    Items items;
    items.reserve(endpoints.size());
    for (const Endpoint& endpoint : endpoints) {
      if (endpoint.index != Endpoint::kControl) items.push_back(Fetch(endpoint));
    }
    return items;
  }

  bool IsInUntakenBranch(const Node& node, const Items& inputs) const {
    if (node.op == "Merge") return std::ranges::all_of(inputs, IsAbsent);
    return std::ranges::any_of(inputs, IsAbsent) ||
           std::ranges::any_of(node.inputs, [&](const Endpoint& input) { return !results_[input.node]; });
  }

  void RunNode(int position) {
    const Node& node = graph_.nodes()[position];
    const std::string_view outer_device = translator_.device_;
    const absl::Cleanup restore_device = [&] { translator_.device_ = outer_device; };
    if (!node.device.empty()) translator_.device_ = node.device;
    translator_.node_ = &node;
    translator_.emitter_.SetOrigin(node.name, translator_.device_);
    if (++translator_.nodes_run_ > kMaxNodesRun) {
      throw ResourceExhausted("the graph has more than {} nodes with its calls inlined and loops unrolled",
                              kMaxNodesRun)
          .WithAdvice("Keep the shapes in a loop the same in every round, so that it need not be unrolled.");
    }
    if (node.op == "Exit") return RunFrame(Frame(graph_, position));

    Call call(translator_, node, Fetch(node.inputs));
    if (IsInUntakenBranch(node, call.items())) return Finish(position, std::nullopt);
    // A node may name a function as its op.
    const bool is_function = FindOp(node.op) == nullptr;
    Finish(position, is_function ? translator_.CallFunction(node.op, call.items()) : FindOp(node.op)->Translate(call));
  }

  // A loop of TensorFlow 1. Its condition and body are parts of this graph, which run with the loop's nodes fed.
  void RunFrame(const Frame& frame) {
    Feeds invariants;
    Items initial;
    for (const int entry : frame.entries) invariants.emplace_back(entry, Fetch(graph_.nodes()[entry].inputs));
    for (const Endpoint& source : frame.initial) initial.push_back(Fetch(source));
    if (std::ranges::any_of(initial, IsAbsent)) {
      for (const auto& [exit, carry] : frame.exits) Finish(exit, std::nullopt);
      return;
    }
    const auto run = [&](std::span<const Endpoint> wanted, const Items& carried) {
      Feeds feeds = invariants;
      for (size_t i = 0; i < carried.size(); ++i) {
        feeds.emplace_back(frame.merges[i], Items{carried[i]});
        feeds.emplace_back(frame.switches[i], Items{Absent(), carried[i]});
      }
      return translator_.Run(graph_, wanted, std::move(feeds));
    };
    const Items last = Loop(
        translator_, initial,
        [&](const Items& carried) {
          return run({&frame.condition, 1}, carried);
        },
        [&](const Items& carried) { return run(frame.next, carried); });
    for (const auto& [exit, carry] : frame.exits) Finish(exit, Items{last[carry]});
  }

  Translator& translator_;
  const Graph& graph_;
  std::vector<std::optional<Items>> results_;  // None for a node in a branch that is not taken.
  std::vector<bool> is_done_;
};

Translator::Translator(const Library& library, std::shared_ptr<const void> file, Environment& environment)
    : library_(library), file_(std::move(file)), environment_(environment), emitter_(environment) {}

Items Translator::Run(const Graph& graph, std::span<const Endpoint> wanted, Feeds feeds) {
  if (depth_ >= kMaxDepth) {
    throw ResourceExhausted("functions and loops are nested more than {} deep", kMaxDepth)
        .WithAdvice("Write recursion as a loop.");
  }
  ++depth_;
  const absl::Cleanup leave = [this] { --depth_; };
  const Node* caller = node_;
  Items results = Execution(*this, graph, std::move(feeds)).Run(wanted);
  node_ = caller;
  emitter_.SetOrigin(caller == nullptr ? "" : caller->name, device_);
  return results;
}

Items Translator::CallFunction(std::string_view name, const Items& arguments) {
  const Graph& function = library_.Get(name);
  if (std::ssize(arguments) != function.argument_count()) {
    throw InvalidArgument("{} takes {} arguments, got {}", name, function.argument_count(), arguments.size());
  }
  Feeds feeds;
  for (const Item& argument : arguments) feeds.emplace_back(feeds.size(), Items{argument});
  return Run(function, function.results(), std::move(feeds));
}

Item Translator::Initial(const std::string& name) {
  if (const auto known = initial_.find(name); known != initial_.end()) return known->second;
  const std::optional<Type> type = environment_.VariableType(name);
  if (!type) return Absent();
  return initial_[name] = emitter_.Parameter(*type, VariableSource{name, *type});
}

Item Translator::Read(const std::string& name, const std::optional<Item>& otherwise) {
  if (const auto written = state_.find(name); written != state_.end()) return written->second;
  if (Item initial = Initial(name); !IsAbsent(initial)) return initial;
  if (otherwise) return initial_[name] = *otherwise;
  throw FailedPrecondition("the variable {} has no value", name)
      .WithAdvice("Make it an attribute of the object that is saved, so that the checkpoint holds it.");
}

void Translator::Check(Tensor condition, const Error& error) {
  const Tensor holds = ReduceAll(OpKind::kAnd, condition);
  if (IsConstant(holds)) {
    if (KnownInt(holds) != 0) return;
    if (emitter_.is_at_top_level()) throw error;
  }
  failures_.push_back(error.WithContext(Describe(*node_)));
  const Tensor earlier = AsTensor(Read(kFailure, Integer(emitter_, ElementType::kI32, 0)));
  Write(kFailure, Select(holds, earlier, Select(Equal(earlier, 0), std::ssize(failures_), earlier)));
}

std::string Describe(const Node& node) { return fmt::format("the node {} ({})", node.name, node.op); }

}  // namespace berth::tensorflow
