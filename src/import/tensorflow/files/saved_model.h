// A SavedModel's folder, or a frozen GraphDef, which is read as a SavedModel with one signature and no checkpoint.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "import/tensorflow/files/graph.h"

namespace berth::tensorflow {

// A tensor that a caller gives or gets.
struct Port {
  std::string name;
  DataType type;
  PartialShape shape;
  std::optional<Endpoint> endpoint;  // None for a sparse or ragged tensor.
};

// Ports are sorted by name, except a frozen graph's, which are in the graph's order.
struct SignatureDef {
  std::string name;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct SavedModel {
  // `graph_def` lies in `contents`.
  SavedModel(std::shared_ptr<const MappedFile> contents, std::string_view graph_def);

  std::shared_ptr<const MappedFile> file;
  Graph graph;
  Library library;
  std::vector<SignatureDef> signatures;  // At least one, sorted by name.

  // What runs when the model is loaded, in this order. The first reads the checkpoint that has this prefix.
  std::optional<Endpoint> restore;
  std::optional<Endpoint> initialize;
  std::filesystem::path checkpoint;
};

// Whether a file starts as saved_model.pb does.
bool LooksLikeSavedModel(std::string_view bytes);

std::unique_ptr<SavedModel> ReadSavedModel(const std::filesystem::path& folder);
// `file` is the folder's saved_model.pb.
std::unique_ptr<SavedModel> ReadSavedModel(const std::shared_ptr<const MappedFile>& file,
                                           const std::filesystem::path& folder);

// The inputs are the graph's placeholders. `outputs` names nodes, with commas between them, and becomes the signature's
// name. If it is empty or "serving_default", the outputs are the nodes that no other uses.
std::unique_ptr<SavedModel> ReadFrozenGraph(const std::shared_ptr<const MappedFile>& file, std::string_view outputs);

}  // namespace berth::tensorflow
