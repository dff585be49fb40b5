#include "import/tensorflow/translate.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>

#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/translate/translator.h"

namespace berth::tensorflow {
namespace {

// Berth has none of these, so that a graph cannot reach a file.
constexpr std::string_view kFileOps[] = {"ImmutableConst", "InitializeTableFromTextFileV2",
                                         "MatchingFiles",  "MergeV2Checkpoints",
                                         "ReadFile",       "RestoreV2",
                                         "SaveV2",         "WriteFile"};

class Surveyor {
 public:
  explicit Surveyor(const SavedModel& model) : model_(model) {}

  void AddPorts(const std::vector<Port>& ports, std::string_view role) {
    for (const Port& port : ports) {
      if (!port.endpoint) {
        lacking_.insert(fmt::format("the sparse or ragged {} {}", role, port.name));
      } else if (!NumericType(port.type)) {
        lacking_.insert(fmt::format("the {} {} {}", NameOf(port.type), role, port.name));
      }
    }
  }

  // The nodes in `fed` do not run.
  void AddNodes(std::span<const Endpoint> wanted, std::span<const Endpoint> fed, bool is_restoring) {
    is_restoring_ = is_restoring;
    seen_functions_.clear();
    AddGraph(model_.graph, wanted, fed);
    while (!pending_functions_.empty()) {
      const Graph& function = model_.library.Get(pending_functions_.back());
      pending_functions_.pop_back();
      AddGraph(function, function.results(), {});
    }
  }

  Survey Finish(const std::string& signature) {
    if (lacking_.empty()) return std::move(survey_);
    survey_.refusal =
        Unimplemented("the signature {} needs what Berth does not support: {}", signature, fmt::join(lacking_, ", "))
            .WithAdvice("Export the model without these, and do that part of the work before or after it.");
    return std::move(survey_);
  }

 private:
  void AddGraph(const Graph& graph, std::span<const Endpoint> wanted, std::span<const Endpoint> fed) {
    std::vector<bool> is_seen(graph.nodes().size());
    std::fill_n(is_seen.begin(), graph.argument_count(), true);
    for (const Endpoint& endpoint : fed) is_seen[endpoint.node] = true;
    std::vector<Endpoint> pending(wanted.begin(), wanted.end());
    while (!pending.empty()) {
      const int position = pending.back().node;
      pending.pop_back();
      if (is_seen[position]) continue;
      is_seen[position] = true;
      const Node& node = graph.nodes()[position];
      AddNode(node);
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    }
  }

  void AddFunction(std::string_view name) {
    if (seen_functions_.insert(name).second) pending_functions_.push_back(name);
  }

  void AddNode(const Node& node) {
    const OpRow* op = FindOp(node.op);
    const bool uses_files = std::ranges::count(kFileOps, node.op) != 0;
    if (op == nullptr && model_.library.Has(node.op)) {
      AddFunction(node.op);
    } else if (op == nullptr || (uses_files && !is_restoring_)) {
      lacking_.insert(fmt::format("{}{}", node.op, uses_files ? " (a graph may not use files)" : ""));
    }
    if (op == nullptr || op->calls_functions) {
      for (const std::string_view function : node.AllFunctions()) AddFunction(function);
    }
    if (is_restoring_) return;
    if (!node.device.empty()) survey_.devices.insert(node.device);
    if (node.op.starts_with("Write") && node.op.ends_with("Summary")) survey_.writes_summaries = true;
  }

  const SavedModel& model_;
  bool is_restoring_ = false;
  absl::flat_hash_set<std::string_view> seen_functions_;
  std::vector<std::string_view> pending_functions_;
  std::set<std::string> lacking_;
  Survey survey_;
};

std::vector<Endpoint> EndpointsOf(const std::vector<Port>& ports) {
  std::vector<Endpoint> endpoints;
  for (const Port& port : ports) {
    if (port.endpoint) endpoints.push_back(*port.endpoint);
  }
  return endpoints;
}

Tensors RunGraph(Translator& translator, const Graph& graph, std::span<const Endpoint> wanted,
                 Translator::Feeds feeds) {
  const auto located = [&](const Error& error) {
    return translator.node() == nullptr ? error : error.WithContext(Describe(*translator.node()));
  };
  try {
    Tensors results;
    for (const Item& item : translator.Run(graph, wanted, std::move(feeds))) {
      const auto* resource = std::get_if<Resource>(&item);
      results.push_back(
          AsTensor(resource != nullptr && resource->is_reference ? translator.Read(resource->name) : item));
    }
    return results;
  } catch (const NotStatic& failure) {
    throw located(failure.error);
  } catch (const Error& error) {
    throw located(error);
  } catch (const std::out_of_range&) {
    throw located(
        InvalidArgument("an attribute or an input has too few elements").WithAdvice("Export the model again."));
  }
}

// Pairs of nodes: a variable, and then another whose value it was made from.
std::vector<Endpoint> CopiedVariables(const Graph& graph) {
  const auto input = [&](const Node& node, size_t index) -> const Node& {
    return graph.nodes()[node.inputs[index].node];
  };
  std::vector<Endpoint> pairs;
  for (const Node& node : graph.nodes()) {
    if (node.op != "AssignVariableOp" || node.inputs.size() != 2 || input(node, 0).op != "VarHandleOp") continue;
    const Node& read = input(node, 1);
    if (read.op != "ReadVariableOp" || read.inputs.size() != 1 || input(read, 0).op != "VarHandleOp") continue;
    pairs.insert(pairs.end(), {Endpoint{node.inputs[0].node, 0}, Endpoint{read.inputs[0].node, 0}});
  }
  return pairs;
}

// Given a Keras 3 model, tf.saved_model.save writes a graph that restores a copy of each variable, and signatures that
// use the originals. TensorFlow's Python loader takes the two for one, so Berth does too.
void RestoreOriginals(Translator& translator, const Graph& graph) {
  const Items handles = translator.Run(graph, CopiedVariables(graph), {});
  Translator::State& state = translator.state();
  for (size_t i = 0; i < handles.size(); i += 2) {
    const auto* copy = std::get_if<Resource>(&handles[i]);
    const auto* original = std::get_if<Resource>(&handles[i + 1]);
    if (copy == nullptr || original == nullptr || !state.contains(copy->name)) continue;
    state.try_emplace(original->name, state.at(copy->name));
  }
}

Translation Finish(Translator& translator, Tensors results) {
  Emitter& emitter = translator.emitter();
  Translation translation;
  for (const auto& [name, item] : translator.state()) {
    const auto* tensor = std::get_if<Tensor>(&item);
    if (tensor == nullptr || name == Translator::kFailure) continue;
    if (const auto* stored = std::get_if<HostTensor>(emitter.SourceOf(*tensor))) {
      translation.bound.emplace_back(name, *stored);
    } else {
      translation.written.push_back(name);
      results.push_back(*tensor);
    }
  }
  if (translator.state().contains(Translator::kFailure)) {
    translation.failures = translator.failures();
    results.push_back(AsTensor(translator.Read(Translator::kFailure)));
  }
  translation.sources = emitter.sources();
  translation.module = emitter.Finish(results);
  return translation;
}

}  // namespace

Survey SurveySignature(const SavedModel& model, const SignatureDef& signature) {
  Surveyor surveyor(model);
  surveyor.AddPorts(signature.inputs, "input");
  surveyor.AddPorts(signature.outputs, "output");
  surveyor.AddNodes(EndpointsOf(signature.outputs), EndpointsOf(signature.inputs), false);
  if (model.restore) surveyor.AddNodes({&*model.restore, 1}, {}, true);
  if (model.initialize) surveyor.AddNodes({&*model.initialize, 1}, {}, false);
  return surveyor.Finish(signature.name);
}

Translation TranslateSignature(const SavedModel& model, const SignatureDef& signature, std::span<const Type> inputs,
                               Environment& environment) {
  Translator translator(model.library, model.file, environment);
  Translator::Feeds feeds;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Endpoint& endpoint = *signature.inputs[i].endpoint;
    if (endpoint.index != 0) throw Unimplemented("the input {} is not a node's first result", signature.inputs[i].name);
    feeds.emplace_back(endpoint.node, Items{translator.emitter().Parameter(inputs[i], InputSource{i})});
  }
  const Tensors results = RunGraph(translator, model.graph, EndpointsOf(signature.outputs), std::move(feeds));
  if (results.size() != signature.outputs.size()) throw InvalidArgument("an output of {} is no tensor", signature.name);
  Translation translation = Finish(translator, results);
  translation.module.name = signature.name;
  return translation;
}

Translation TranslateRestoring(const SavedModel& model, Environment& environment) {
  Translator translator(model.library, model.file, environment);
  RunGraph(translator, model.graph, {&*model.restore, 1}, {});
  RestoreOriginals(translator, model.graph);
  return Finish(translator, {});
}

Translation TranslateInitializing(const SavedModel& model, Environment& environment) {
  Translator translator(model.library, model.file, environment);
  return Finish(translator, RunGraph(translator, model.graph, {&*model.initialize, 1}, {}));
}

}  // namespace berth::tensorflow
