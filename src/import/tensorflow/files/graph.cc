#include "import/tensorflow/files/graph.h"

#include <charconv>
#include <cstring>

#include "base/error.h"
#include "base/protobuf.h"

namespace berth::tensorflow {
namespace {

using namespace protobuf;

enum GraphField { kGraphNode = 1, kLibrary = 2 };
enum LibraryField { kLibraryFunction = 1 };
enum FunctionField { kSignature = 1, kFunctionNode = 3, kReturned = 4, kControlReturned = 6 };
enum SignatureField { kArgument = 2, kResult = 3 };
enum NodeField { kOp = 2, kInput = 3, kDevice = 4, kAttribute = 5 };
enum EntryField { kKey = 1, kValue = 2 };
// The fields of a list are numbered like those of a single value, except for functions.
enum ValueField {
  kList = 1,
  kString = 2,
  kInt = 3,
  kFloat = 4,
  kBool = 5,
  kType = 6,
  kShape = 7,
  kTensor = 8,
  kListedFunction = 9,
  kFunction = 10,
};
// Of a node, a signature, an argument and a reference to a function alike.
constexpr int kName = 1;

void AppendFloats(std::string_view bytes, std::vector<float>& floats) {
  for (; bytes.size() >= sizeof(float); bytes.remove_prefix(sizeof(float))) {
    std::memcpy(&floats.emplace_back(), bytes.data(), sizeof(float));
  }
}

void AppendListedFunctions(std::string_view list, std::vector<std::string_view>& names) {
  for (const std::string_view function : FindFields(list, kListedFunction)) names.push_back(FindField(function, kName));
}

}  // namespace

std::optional<std::string_view> FindInMap(std::string_view message, int field, std::string_view key) {
  while (!message.empty()) {
    const Field entry = TakeField(message);
    if (entry.number == field && FindField(entry.bytes, kKey) == key) return FindField(entry.bytes, kValue);
  }
  return std::nullopt;
}

std::vector<std::pair<std::string_view, std::string_view>> MapEntries(std::string_view message, int field) {
  std::vector<std::pair<std::string_view, std::string_view>> entries;
  for (const std::string_view entry : FindFields(message, field)) {
    entries.emplace_back(FindField(entry, kKey), FindField(entry, kValue));
  }
  return entries;
}

std::optional<std::string_view> Node::Find(std::string_view attribute) const {
  return FindInMap(message, kAttribute, attribute);
}

std::string_view Node::Require(std::string_view attribute) const {
  if (const std::optional<std::string_view> value = Find(attribute)) return *value;
  throw InvalidArgument("the attribute '{}' is missing", attribute).WithAdvice("Export the model again.");
}

std::string_view Node::List(std::string_view attribute) const { return FindField(Find(attribute).value_or(""), kList); }

int64_t Node::Int(std::string_view attribute, std::optional<int64_t> otherwise) const {
  return otherwise && !Has(attribute) ? *otherwise : FindNumber(Require(attribute), kInt).value_or(0);
}

bool Node::Bool(std::string_view attribute, bool otherwise) const {
  const std::optional<std::string_view> value = Find(attribute);
  return value ? FindNumber(*value, kBool).value_or(0) != 0 : otherwise;
}

float Node::Float(std::string_view attribute, std::optional<float> otherwise) const {
  if (otherwise && !Has(attribute)) return *otherwise;
  std::vector<float> floats;
  AppendFloats(FindField(Require(attribute), kFloat), floats);
  return floats.empty() ? 0 : floats.front();
}

std::string_view Node::String(std::string_view attribute, std::optional<std::string_view> otherwise) const {
  return otherwise && !Has(attribute) ? *otherwise : FindField(Require(attribute), kString);
}

DataType Node::TypeNumber(std::string_view attribute, std::optional<DataType> otherwise) const {
  return otherwise && !Has(attribute) ? *otherwise : DataType{FindNumber(Require(attribute), kType).value_or(0)};
}

ElementType Node::Element(std::string_view attribute, std::optional<ElementType> otherwise) const {
  return otherwise && !Has(attribute) ? *otherwise : ElementTypeOf(TypeNumber(attribute));
}

PartialShape Node::Shape(std::string_view attribute) const {
  return Has(attribute) ? ReadShape(FindField(Require(attribute), kShape)) : std::nullopt;
}

TensorProto Node::Tensor(std::string_view attribute) const {
  return TensorProto(FindField(Require(attribute), kTensor));
}

std::string_view Node::Function(std::string_view attribute) const {
  return FindField(FindField(Require(attribute), kFunction), kName);
}

Dims Node::Ints(std::string_view attribute) const {
  const std::vector<int64_t> numbers = FindNumbers(List(attribute), kInt);
  return {numbers.begin(), numbers.end()};
}

std::vector<float> Node::Floats(std::string_view attribute) const {
  std::vector<float> floats;
  for (const std::string_view packed : FindFields(List(attribute), kFloat)) AppendFloats(packed, floats);
  return floats;
}

std::vector<std::string_view> Node::Strings(std::string_view attribute) const {
  return FindFields(List(attribute), kString);
}

std::vector<DataType> Node::TypeNumbers(std::string_view attribute) const {
  std::vector<DataType> types;
  for (const int64_t number : FindNumbers(List(attribute), kType)) types.push_back(DataType{number});
  return types;
}

std::vector<std::string_view> Node::Functions(std::string_view attribute) const {
  std::vector<std::string_view> names;
  AppendListedFunctions(List(attribute), names);
  return names;
}

std::vector<std::string_view> Node::AllFunctions() const {
  std::vector<std::string_view> names;
  for (const auto& [attribute, value] : MapEntries(message, kAttribute)) {
    if (attribute.starts_with('_')) continue;
    AppendListedFunctions(FindField(value, kList), names);
    const std::string_view function = FindField(value, kFunction);
    if (!function.empty()) names.push_back(FindField(function, kName));
  }
  return names;
}

void Graph::AddNodes(const std::vector<std::string_view>& messages) {
  nodes_.reserve(nodes_.size() + messages.size());
  positions_.reserve(nodes_.capacity());
  for (const std::string_view message : messages)
    nodes_.push_back({.name = FindField(message, kName), .message = message});
  for (int i = 0; i < std::ssize(nodes_); ++i) positions_[nodes_[i].name] = i;

  for (Node& node : nodes_) {
    for (std::string_view rest = node.message; !rest.empty();) {
      const Field field = TakeField(rest);
      if (field.number == kOp) node.op = field.bytes;
      if (field.number == kDevice) node.device = field.bytes;
      if (field.number == kInput) node.inputs.push_back(Find(field.bytes));
    }
  }
}

Graph Graph::FromGraphDef(std::string_view message) {
  Graph graph;
  graph.AddNodes(FindFields(message, kGraphNode));
  return graph;
}

Graph Graph::FromFunctionDef(std::string_view message) {
  Graph graph;
  const std::string_view signature = FindField(message, kSignature);
  for (const std::string_view argument : FindFields(signature, kArgument)) {
    graph.nodes_.push_back({.name = FindField(argument, kName), .op = kArgumentOp});
  }
  graph.argument_count_ = static_cast<int>(graph.nodes_.size());
  graph.AddNodes(FindFields(message, kFunctionNode));

  absl::flat_hash_map<std::string_view, std::string_view> returned;
  for (const auto& [name, source] : MapEntries(message, kReturned)) returned[name] = source;
  for (const std::string_view result : FindFields(signature, kResult)) {
    graph.results_.push_back(graph.Find(returned[FindField(result, kName)]));
  }
  for (const auto& [name, source] : MapEntries(message, kControlReturned)) {
    graph.results_.push_back({.node = graph.Find(source).node});
  }
  return graph;
}

Endpoint Graph::Find(std::string_view name) const {
  const bool is_control = name.starts_with('^');
  name.remove_prefix(is_control ? 1 : 0);
  const size_t first_colon = name.find(':');
  const size_t last_colon = name.rfind(':');
  const auto position = positions_.find(name.substr(0, first_colon));
  Endpoint endpoint{.index = 0};
  bool is_valid = position != positions_.end();
  if (first_colon != std::string_view::npos) {
    const auto [end, status] = std::from_chars(name.begin() + last_colon + 1, name.end(), endpoint.index);
    is_valid = is_valid && status == std::errc() && end == name.end() && endpoint.index >= 0;
    if (last_colon > first_colon) endpoint.group = name.substr(first_colon + 1, last_colon - first_colon - 1);
  }
  if (!is_valid)
    throw NotFound("the graph has no node {}", name).WithAdvice("Check the name, or export the model again.");
  endpoint.node = position->second;
  if (is_control) endpoint.index = Endpoint::kControl;
  return endpoint;
}

Library::Library(std::string_view graph_def) {
  for (const std::string_view function : FindFields(FindField(graph_def, kLibrary), kLibraryFunction)) {
    messages_[FindField(FindField(function, kSignature), kName)] = function;
  }
}

const Graph& Library::Get(std::string_view name) const {
  const auto message = messages_.find(name);
  if (message == messages_.end()) throw DataLoss("the model lacks its function {}", name);
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Graph>& graph = parsed_[message->first];
  if (graph == nullptr) graph = std::make_unique<Graph>(Graph::FromFunctionDef(message->second));
  return *graph;
}

// A node comes first, and in it the name and then the op. The op's tag is a character that no text holds.
bool LooksLikeGraphDef(std::string_view bytes) try {
  const auto starts_field = [&](int field) { return TakeVarint(bytes) == 8 * field + kLengthPrefixed; };
  if (!starts_field(kGraphNode) || TakeVarint(bytes) == 0) return false;
  return TakeField(bytes).number == kName && starts_field(kOp);
} catch (const Error&) {
  return false;
}

}  // namespace berth::tensorflow
