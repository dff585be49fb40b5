// What a session needs of each format of model.
#pragma once

#include "api/session.h"

namespace berth {

namespace tensorflow {
struct SavedModel;
}

class Session::Model {
 public:
  virtual ~Model() = default;

  // `signature` is a position in `signatures`. This throws if the model cannot run it.
  virtual void Require(size_t /*signature*/) {}
  // The inputs have been checked against the signature.
  virtual std::vector<Buffer> Run(size_t signature, std::span<const Buffer> inputs, Trace* trace) = 0;
  virtual ProgramSummary Prepare(size_t signature, std::span<const Buffer> inputs) = 0;

  // Both are fixed once the model is loaded. There is at least one signature, and they are sorted by name.
  std::vector<Signature> signatures;
  std::vector<Error> warnings;
};

// The signature of that name, or the default one if `name` is empty.
const Signature& FindSignature(std::span<const Signature> signatures, std::string_view name);

// StableHLO text or bytecode, or a jax.export file.
std::unique_ptr<Session::Model> LoadStablehlo(Module module, Device& device, const SessionOptions& options);
std::unique_ptr<Session::Model> LoadTensorflow(std::unique_ptr<tensorflow::SavedModel> model, Device& device,
                                               const SessionOptions& options);

}  // namespace berth
