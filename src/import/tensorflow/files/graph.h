// TensorFlow's graphs and functions. They point into the model's file, which must outlive them.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "import/tensorflow/files/tensor_proto.h"

namespace berth::tensorflow {

// One result of a node.
struct Endpoint {
  static constexpr int kControl = -1;  // The index of no result: the node only has to have run.

  int node = 0;
  int index = kControl;
  // Inside a function, results are counted from the first that has this name.
  std::string_view group;
};

struct Node {
  std::string_view name;
  std::string_view op;
  std::string_view device;
  absl::InlinedVector<Endpoint, 3> inputs;
  std::string_view message;

  // Attributes. Files leave out those that have their default value, so the caller gives it; if it gives none, a
  // missing attribute is an error. A missing list is empty.
  bool Has(std::string_view attribute) const { return Find(attribute).has_value(); }
  int64_t Int(std::string_view attribute, std::optional<int64_t> otherwise = {}) const;
  bool Bool(std::string_view attribute, bool otherwise = false) const;
  float Float(std::string_view attribute, std::optional<float> otherwise = {}) const;
  std::string_view String(std::string_view attribute, std::optional<std::string_view> otherwise = {}) const;
  DataType TypeNumber(std::string_view attribute, std::optional<DataType> otherwise = {}) const;
  ElementType Element(std::string_view attribute, std::optional<ElementType> otherwise = {}) const;
  PartialShape Shape(std::string_view attribute) const;
  TensorProto Tensor(std::string_view attribute) const;
  std::string_view Function(std::string_view attribute) const;

  Dims Ints(std::string_view attribute) const;
  std::vector<float> Floats(std::string_view attribute) const;
  std::vector<std::string_view> Strings(std::string_view attribute) const;
  std::vector<DataType> TypeNumbers(std::string_view attribute) const;
  std::vector<std::string_view> Functions(std::string_view attribute) const;
  // Those that any of its attributes names.
  std::vector<std::string_view> AllFunctions() const;

 private:
  std::optional<std::string_view> Find(std::string_view attribute) const;
  std::string_view Require(std::string_view attribute) const;
  std::string_view List(std::string_view attribute) const;
};

// A model's main graph, or the body of one of its functions.
class Graph {
 public:
  // The op of the nodes that stand for a function's arguments. They come first, in order.
  static constexpr std::string_view kArgumentOp = "_Arg";

  static Graph FromGraphDef(std::string_view message);
  static Graph FromFunctionDef(std::string_view message);

  const std::vector<Node>& nodes() const { return nodes_; }
  // Takes "node", "node:1", "node:group:1" or "^node". Throws if there is no such node.
  Endpoint Find(std::string_view name) const;

  // Of a function. What it returns is followed by the nodes that it must run besides, as control endpoints.
  int argument_count() const { return argument_count_; }
  const std::vector<Endpoint>& results() const { return results_; }

 private:
  void AddNodes(const std::vector<std::string_view>& messages);

  std::vector<Node> nodes_;
  absl::flat_hash_map<std::string_view, int> positions_;
  int argument_count_ = 0;
  std::vector<Endpoint> results_;
};

// A model's functions. Each is parsed when it is first asked for, by any thread.
class Library {
 public:
  explicit Library(std::string_view graph_def);

  bool Has(std::string_view name) const { return messages_.contains(name); }
  const Graph& Get(std::string_view name) const;

 private:
  absl::flat_hash_map<std::string_view, std::string_view> messages_;
  mutable std::mutex mutex_;
  mutable absl::flat_hash_map<std::string_view, std::unique_ptr<Graph>> parsed_;
};

// The value under `key` in the protobuf map that is this field of `message`.
std::optional<std::string_view> FindInMap(std::string_view message, int field, std::string_view key);
// Its keys and values.
std::vector<std::pair<std::string_view, std::string_view>> MapEntries(std::string_view message, int field);

// Whether a file starts as a GraphDef does, even if the rest is damaged.
bool LooksLikeGraphDef(std::string_view bytes);

}  // namespace berth::tensorflow
