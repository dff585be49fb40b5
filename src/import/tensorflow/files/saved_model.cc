#include "import/tensorflow/files/saved_model.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/protobuf.h"

namespace berth::tensorflow {
namespace {

using namespace protobuf;
namespace fs = std::filesystem;

enum ModelField { kSchemaVersion = 1, kMetaGraph = 2 };
enum MetaGraphField { kInfo = 1, kGraph = 2, kSaver = 3, kCollections = 4, kSignatures = 5 };
enum InfoField { kTags = 4 };
enum SaverField { kRestoreOp = 3 };
enum CollectionField { kNodeList = 1 };
enum NodeListField { kNodeName = 1 };
enum SignatureField { kInputs = 1, kOutputs = 2 };
enum PortField { kTensorName = 1, kDataType = 2, kShape = 3 };

constexpr std::string_view kFileName = "saved_model.pb";
constexpr std::string_view kDefaultSignature = "serving_default";
constexpr std::string_view kInitializerSignature = "__saved_model_init_op";
constexpr DataType kBoolType{10};

Error NotASavedModel(const fs::path& folder) {
  const Error error = NotFound("the folder has no {}", kFileName);
  if (fs::exists(folder / "saved_model.pbtxt")) return error.WithAdvice("Save the model without as_text=True.");
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (fs::exists(entry.path() / kFileName, ignored)) {
      return error.WithAdvice(fmt::format("Name the model's own folder, such as {}.", entry.path().string()));
    }
  }
  return error.WithAdvice("Name the folder that model.export() or tf.saved_model.save() wrote.");
}

// The one for serving on any device, or else the first.
std::string_view ChooseMetaGraph(std::string_view message) {
  const std::vector<std::string_view> graphs = FindFields(message, kMetaGraph);
  if (graphs.empty()) throw DataLoss("there is no graph");
  for (const std::string_view graph : graphs) {
    if (FindFields(FindField(graph, kInfo), kTags) == std::vector<std::string_view>{"serve"}) return graph;
  }
  return graphs.front();
}

std::vector<Port> ReadPorts(const Graph& graph, std::string_view signature, SignatureField field) {
  std::vector<Port> ports;
  for (const auto& [name, info] : MapEntries(signature, field)) {
    const std::string_view tensor = FindField(info, kTensorName);
    ports.push_back({.name = std::string(name),
                     .type = DataType{FindNumber(info, kDataType).value_or(0)},
                     .shape = ReadShape(FindField(info, kShape)),
                     .endpoint = tensor.empty() ? std::nullopt : std::optional(graph.Find(tensor))});
  }
  std::ranges::sort(ports, {}, &Port::name);
  return ports;
}

// TensorFlow 1 names it in a collection, and TensorFlow 2 in a signature.
std::string_view InitializerName(std::string_view meta_graph) {
  if (const auto signature = FindInMap(meta_graph, kSignatures, kInitializerSignature)) {
    return FindField(FindInMap(*signature, kOutputs, kInitializerSignature).value_or(""), kTensorName);
  }
  for (const std::string_view key : {"saved_model_main_op", "legacy_init_op"}) {
    const auto collection = FindInMap(meta_graph, kCollections, key);
    if (collection) return FindField(FindField(*collection, kNodeList), kNodeName);
  }
  return {};
}

std::optional<Endpoint> NodeToRun(const Graph& graph, std::string_view name) {
  return name.empty() ? std::nullopt : std::optional(Endpoint{.node = graph.Find(name).node});
}

// A GraphDef does not list the types of results, but an op's attributes nearly always give them.
DataType ResultType(const Node& node) {
  constexpr std::string_view kTests[] = {"All",      "Any",        "Equal",      "Greater",  "GreaterEqual",
                                         "IsFinite", "IsInf",      "IsNan",      "Less",     "LessEqual",
                                         "NotEqual", "LogicalAnd", "LogicalNot", "LogicalOr"};
  if (std::ranges::count(kTests, node.op) != 0) return kBoolType;
  if (node.op == "ArgMax" || node.op == "ArgMin") return node.TypeNumber("output_type", DataType::kInt64);
  for (const std::string_view attribute : {"DstT", "out_type", "dtype", "Tparams", "T"}) {
    if (node.Has(attribute)) return node.TypeNumber(attribute);
  }
  return DataType::kFloat;
}

std::vector<std::string_view> UnusedNodes(const Graph& graph) {
  constexpr std::string_view kNoResults[] = {"Assert", "Const", "NoOp", "Placeholder"};
  std::vector<bool> is_used(graph.nodes().size());
  for (const Node& node : graph.nodes()) {
    for (const Endpoint& input : node.inputs) is_used[input.node] = true;
  }
  std::vector<std::string_view> names;
  for (size_t i = 0; i < is_used.size(); ++i) {
    const Node& node = graph.nodes()[i];
    if (!is_used[i] && std::ranges::count(kNoResults, node.op) == 0) names.push_back(node.name);
  }
  return names;
}

std::vector<Port> PlaceholdersFor(const Graph& graph, const std::vector<Port>& outputs) {
  std::vector<bool> is_needed(graph.nodes().size());
  std::vector<int> pending;
  for (const Port& output : outputs) pending.push_back(output.endpoint->node);
  while (!pending.empty()) {
    const int position = pending.back();
    pending.pop_back();
    if (is_needed[position]) continue;
    is_needed[position] = true;
    for (const Endpoint& input : graph.nodes()[position].inputs) pending.push_back(input.node);
  }
  std::vector<Port> ports;
  for (int i = 0; i < std::ssize(is_needed); ++i) {
    const Node& node = graph.nodes()[i];
    if (!is_needed[i] || node.op != "Placeholder") continue;
    ports.push_back({std::string(node.name), node.TypeNumber("dtype"), node.Shape("shape"), Endpoint{i, 0}});
  }
  return ports;
}

}  // namespace

SavedModel::SavedModel(std::shared_ptr<const MappedFile> contents, std::string_view graph_def)
    : file(std::move(contents)), graph(Graph::FromGraphDef(graph_def)), library(graph_def) {}

bool LooksLikeSavedModel(std::string_view bytes) {
  return bytes.starts_with(NumberField(kSchemaVersion, 1) + BytesField(kMetaGraph, "").front());
}

std::unique_ptr<SavedModel> ReadSavedModel(const std::shared_ptr<const MappedFile>& file, const fs::path& folder) {
  const std::string_view meta_graph = ChooseMetaGraph(file->text());
  auto model = std::make_unique<SavedModel>(file, FindField(meta_graph, kGraph));
  const Graph& graph = model->graph;
  for (const auto& [name, signature] : MapEntries(meta_graph, kSignatures)) {
    if (name.starts_with("__saved_model_")) continue;
    model->signatures.push_back(
        {std::string(name), ReadPorts(graph, signature, kInputs), ReadPorts(graph, signature, kOutputs)});
  }
  if (model->signatures.empty()) {
    throw InvalidArgument("the model has no signature")
        .WithAdvice("Save it with model.export(), or pass signatures= to tf.saved_model.save().");
  }
  std::ranges::sort(model->signatures, {}, &SignatureDef::name);
  model->restore = NodeToRun(graph, FindField(FindField(meta_graph, kSaver), kRestoreOp));
  model->initialize = NodeToRun(graph, InitializerName(meta_graph));
  model->checkpoint = folder / "variables" / "variables";
  return model;
}

std::unique_ptr<SavedModel> ReadSavedModel(const fs::path& folder) {
  std::error_code failure;
  if (!fs::exists(folder / kFileName, failure) && !failure) throw NotASavedModel(folder);
  try {
    return ReadSavedModel(std::make_shared<const MappedFile>(folder / kFileName), folder);
  } catch (const Error& error) {
    throw error.code() == ErrorCode::kSystem ? error : error.WithContext(kFileName);
  }
}

std::unique_ptr<SavedModel> ReadFrozenGraph(const std::shared_ptr<const MappedFile>& file, std::string_view outputs) {
  auto model = std::make_unique<SavedModel>(file, file->text());
  const Graph& graph = model->graph;
  SignatureDef& signature = model->signatures.emplace_back();
  signature.name = outputs.empty() ? kDefaultSignature : outputs;

  std::vector<std::string_view> names;
  if (signature.name == kDefaultSignature) {
    names = UnusedNodes(graph);
  } else {
    for (const auto name : outputs | std::views::split(',')) names.emplace_back(name.begin(), name.end());
  }
  for (const std::string_view name : names) {
    const Endpoint endpoint = graph.Find(name);
    if (endpoint.index == Endpoint::kControl) throw InvalidArgument("{} names no result", name);
    signature.outputs.push_back({std::string(name), ResultType(graph.nodes()[endpoint.node]), std::nullopt, endpoint});
  }
  signature.inputs = PlaceholdersFor(graph, signature.outputs);
  return model;
}

}  // namespace berth::tensorflow
