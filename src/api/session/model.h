// What a session needs of each format of model.
#pragma once

#include "api/session.h"

namespace berth {

class Session::Model {
 public:
  virtual ~Model() = default;

  // `signature` is a position in `signatures`, and the inputs have been checked against it.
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

}  // namespace berth
