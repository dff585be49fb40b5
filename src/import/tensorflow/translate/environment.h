// What translating a graph needs from those who compile and run it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "import/tensor_files/host_tensor.h"
#include "ir/ir.h"

namespace berth::tensorflow {

// Where an argument of a translated program comes from: one of the call's inputs, a variable, or a model's file.
struct InputSource {
  size_t position;
};
struct VariableSource {
  std::string name;
  Type type;
};
using Source = std::variant<InputSource, VariableSource, HostTensor>;

// The custom call that writes a summary. Its operands are the step and, unless `tensor` is in its configuration, the
// value. The configuration also has `log`, `writer`, `tag`, and `metadata` unless the summary is a plain scalar.
inline constexpr std::string_view kWriteSummaryCall = "berth.tensorflow.write_summary";

class Environment {
 public:
  virtual ~Environment() = default;

  // None if the variable has no value yet.
  virtual std::optional<Type> VariableType(const std::string& name) = 0;

  // The types of the results of a module's entry function, with every size worked out.
  virtual std::vector<Type> ResultTypes(const Module& module) = 0;
  // The one result of a module's entry function. If that depends on inputs or variables, then the translation holds
  // only for calls in which it comes out the same.
  virtual Literal Evaluate(const Module& module, std::span<const Source> sources) = 0;

  // Throws unless the model is being restored.
  virtual HostTensor ReadCheckpoint(const std::string& key) = 0;

  // Says that the model would have this writer's summaries go to `folder`.
  virtual void AddSummaryWriter(const std::string& writer, const std::string& folder) = 0;
  // What stands for the caller's log folder in kWriteSummaryCall. None if summaries are dropped.
  virtual std::optional<int64_t> SummaryLog() = 0;
};

}  // namespace berth::tensorflow
