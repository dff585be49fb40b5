// Runs a graph on tensors of known shape and unknown value, and emits the ops that it would compute.
#pragma once

#include <map>
#include <span>

#include "import/tensorflow/files/graph.h"
#include "import/tensorflow/translate/emitter.h"
#include "import/tensorflow/translate/item.h"

namespace berth::tensorflow {

class Translator {
 public:
  // What ops have stored so far, by name: variables, tables, and tensors on their way from Send to Recv.
  using State = std::map<std::string, Item>;
  // The results of the nodes that need not run, by position in their graph.
  using Feeds = std::vector<std::pair<int, Items>>;

  // The entry of the state that says which check failed first, counting from one. Zero if none did.
  static constexpr const char* kFailure = "";

  // `file` holds the library and the graphs.
  Translator(const Library& library, std::shared_ptr<const void> file, Environment& environment);

  Emitter& emitter() { return emitter_; }
  Environment& environment() const { return environment_; }
  const std::shared_ptr<const void>& file() const { return file_; }

  // Runs the nodes that `wanted` needs, and returns an item for each endpoint that is not a control endpoint.
  Items Run(const Graph& graph, std::span<const Endpoint> wanted, Feeds feeds);
  Items CallFunction(std::string_view name, const Items& arguments);
  // The node that is being translated, or whose translation has failed.
  const Node* node() const { return node_; }

  State& state() { return state_; }
  // The latest value; else the variable's when the call began; else `otherwise`. Throws if there is none of them.
  Item Read(const std::string& name, const std::optional<Item>& otherwise = {});
  // What an entry of the state holds until it is written. Absent if nothing is known of it.
  Item Initial(const std::string& name);
  void Write(const std::string& name, Item value) { state_.insert_or_assign(name, std::move(value)); }

  // Makes the call fail with `error` unless all of `condition` is true. It may run to its end first.
  void Check(Tensor condition, const Error& error);
  const std::vector<Error>& failures() const { return failures_; }

 private:
  class Execution;

  const Library& library_;
  std::shared_ptr<const void> file_;
  Environment& environment_;
  Emitter emitter_;
  State initial_;
  State state_;
  std::vector<Error> failures_;
  const Node* node_ = nullptr;
  std::string_view device_;  // That of the node which called the function being run.
  int depth_ = 0;
  int64_t nodes_run_ = 0;
};

// "the node dense/MatMul (MatMul)", for messages.
std::string Describe(const Node& node);

}  // namespace berth::tensorflow
