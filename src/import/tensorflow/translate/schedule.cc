#include "import/tensorflow/translate/schedule.h"

#include <algorithm>

#include "base/error.h"

namespace berth::tensorflow {
namespace {

Error Malformed(const Node& node) {
  return InvalidArgument("the loop around the node {} is not well formed", node.name)
      .WithAdvice("Export the model again.");
}

Endpoint InputOf(const Node& node, size_t index) {
  if (index >= node.inputs.size() || node.inputs[index].index == Endpoint::kControl) throw Malformed(node);
  return node.inputs[index];
}

// The position of the node that gives this input, which must be such an op.
int SourceOf(const Graph& graph, int position, size_t index, std::string_view op) {
  const int source = InputOf(graph.nodes()[position], index).node;
  if (graph.nodes()[source].op != op) throw Malformed(graph.nodes()[position]);
  return source;
}

void AddNeeds(const Graph& graph, int position, std::vector<int>& needs) {
  const Node& node = graph.nodes()[position];
  if (node.op == "Exit") {
    for (const int entry : Frame(graph, position).entries) AddNeeds(graph, entry, needs);
    return;
  }
  for (const Endpoint& input : node.inputs) needs.push_back(input.node);
  if (node.op != "Recv" && node.op != "_Recv") return;
  // The first is enough: TensorFlow's own order of effects pairs up any others.
  const auto send = std::ranges::find_if(graph.nodes(), [&](const Node& other) {
    return (other.op == "Send" || other.op == "_Send") && other.String("tensor_name") == node.String("tensor_name");
  });
  if (send != graph.nodes().end()) needs.push_back(static_cast<int>(send - graph.nodes().begin()));
}

// Without recursion, since a graph can be thousands of nodes deep. A node is on the stack as its position until it is
// visited, and then as the complement of that until all it needs are in order.
std::vector<int> PostOrder(const Graph& graph, std::vector<int> stack, std::vector<bool> is_done) {
  std::vector<int> order;
  std::vector<bool> is_visited(is_done.size());
  std::ranges::reverse(stack);
  while (!stack.empty()) {
    const int entry = stack.back();
    stack.pop_back();
    if (entry < 0) {
      order.push_back(~entry);
      is_done[~entry] = true;
    } else if (!is_done[entry]) {
      if (is_visited[entry]) throw InvalidArgument("the node {} depends on itself", graph.nodes()[entry].name);
      is_visited[entry] = true;
      stack.push_back(~entry);
      AddNeeds(graph, entry, stack);
    }
  }
  return order;
}

}  // namespace

std::vector<int> Schedule(const Graph& graph, std::span<const Endpoint> wanted, const std::vector<bool>& is_done) {
  std::vector<int> roots;
  for (const Endpoint& endpoint : wanted) roots.push_back(endpoint.node);
  std::vector<int> needed = PostOrder(graph, std::move(roots), is_done);
  std::ranges::sort(needed);
  return PostOrder(graph, std::move(needed), is_done);
}

Frame::Frame(const Graph& graph, int exit) {
  const std::vector<Node>& nodes = graph.nodes();
  const int test = SourceOf(graph, SourceOf(graph, exit, 0, "Switch"), 1, "LoopCond");
  condition = InputOf(nodes[test], 0);
  std::string_view name;
  for (int i = 0; i < std::ssize(nodes); ++i) {
    if (nodes[i].op != "Switch" || InputOf(nodes[i], 1).node != test) continue;
    switches.push_back(i);
    merges.push_back(SourceOf(graph, i, 0, "Merge"));
    const Node& entry = nodes[SourceOf(graph, merges.back(), 0, "Enter")];
    initial.push_back(InputOf(entry, 0));
    next.push_back(InputOf(nodes[SourceOf(graph, merges.back(), 1, "NextIteration")], 0));
    name = entry.String("frame_name");
  }
  for (int i = 0; i < std::ssize(nodes); ++i) {
    if (nodes[i].op == "Enter" && nodes[i].String("frame_name") == name) entries.push_back(i);
    if (nodes[i].op != "Exit") continue;
    const auto carry = std::ranges::find(switches, InputOf(nodes[i], 0).node);
    if (carry != switches.end()) exits.emplace_back(i, carry - switches.begin());
  }
}

}  // namespace berth::tensorflow
