// A loaded model of any format. The command line and the C, C++ and Python APIs all run models through it.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "runtime/executable.h"

namespace berth {

struct TensorSpec {
  std::string name;      // The model's own, or else "arr_3", as numpy.savez would call it.
  Type type;             // Its dimensions may be unknown.
  bool has_rank = true;  // If false, `type` gives the element type alone.

  // Throws unless a tensor of type `given` is one of these.
  void Check(const Type& given) const;
  // "tensor<?x3xf32>", or "tensor<*xf32>" without a rank.
  std::string TypeName() const;
};

// One way to call a model. StableHLO and jax.export files have one, named "main".
struct Signature {
  std::string name;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
};

struct SessionOptions {
  // The default signature. If empty, it is "serving_default", or else the first by name. A frozen graph has none of
  // its own, so for one this lists the nodes to compute, with commas between them.
  std::string signature;
  // Where a model's summaries go, as event files. If empty they are dropped, with a warning.
  std::filesystem::path log_folder;
  // TensorFlow's models always do, as they do in TensorFlow.
  bool flush_subnormals = false;
  // Runs all of the model on the session's device, wherever the model itself places its work.
  bool remaps_devices = false;
};

// Any number of threads may use one session at once. A call sees the variables as some earlier call left them, calls
// that change variables take turns, and a call that fails changes none.
class Session {
 public:
  // `path` is a model's file or a SavedModel's folder. The device must outlive the session. Throws if the model is
  // damaged, or if its default signature cannot be run.
  Session(const std::filesystem::path& path, Device& device, const SessionOptions& options = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Device& device() const { return device_; }
  // Sorted by name. They live as long as the session.
  std::span<const Signature> signatures() const;
  // The default one if `name` is empty. Throws if there is no such signature, or if it cannot be run.
  const Signature& signature(std::string_view name = {}) const;
  // What the user should know about how the model was loaded, such as that a device it names is absent.
  std::span<const Error> warnings() const;

  // Takes one buffer on device() for each input of `signature`, in order, and returns one for each output. Compiles
  // for shapes that it has not seen lately. The results must not be written to: they may share a variable's memory.
  std::vector<Buffer> Run(const Signature& signature, std::span<const Buffer> inputs, Trace* trace = nullptr);

  // Compiles what Run would for these inputs, and describes it. A buffer may lack memory and give a type alone, unless
  // a shape is computed from its elements.
  ProgramSummary Prepare(const Signature& signature, std::span<const Buffer> inputs);

  // What each format implements.
  class Model;

 private:
  size_t CheckCall(const Signature& signature, std::span<const Buffer> inputs) const;

  Device& device_;
  std::unique_ptr<Model> model_;
  const Signature* default_signature_ = nullptr;
};

}  // namespace berth
