// Builds the StableHLO function that a graph becomes, for one set of input shapes.
//
// TensorFlow passes shapes, axes and sizes as ordinary tensors, where StableHLO wants numbers. Known gets the numbers
// by having the compiler evaluate the ops that lead to the tensor, so no op's meaning is written a second time here.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "base/error.h"
#include "import/tensorflow/translate/environment.h"
#include "import/tensorflow/translate/tensor.h"

namespace berth::tensorflow {

// Thrown where a shape would differ between the rounds of a loop, or between branches. The loop then unrolls itself,
// and a conditional finds out which branch is taken.
struct NotStatic {
  Error error;
};

class Emitter {
 public:
  explicit Emitter(Environment& environment) : environment_(environment), regions_{&main_.body} {}
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;

  // What the ops made from now on are labelled with. The device may be empty.
  void SetOrigin(std::string_view node, std::string_view device);

  Tensor Parameter(const Type& type, Source source);
  // Null unless `x` is a parameter.
  const Source* SourceOf(Tensor x) const;
  Tensor Constant(const Literal& literal);

  // Attributes that have a default may be left out. Throws unless the op is valid.
  Tensors Emit(OpKind kind, const Tensors& operands, std::span<const Type> types, Attributes attributes = {},
               std::vector<Region> regions = {});
  Tensor EmitOne(OpKind kind, const Tensors& operands, const Type& type, Attributes attributes = {},
                 std::vector<Region> regions = {});

  // Adds ops to `region` for as long as `build` runs.
  void Inside(Region& region, absl::FunctionRef<void()> build);
  Region BuildRegion(std::span<const Type> argument_types, absl::FunctionRef<Tensors(const Tensors&)> build);
  bool is_at_top_level() const { return regions_.size() == 1; }

  // Adds the functions of a StableHLO module, unless it has been added before, and returns its entry function.
  const Function& Import(std::string_view serialized);
  Tensors CallImported(const Function& callee, const Tensors& operands);

  // Whether `x` is the same in every call, so that knowing it costs nothing when the program runs.
  bool IsConstant(Tensor x) const { return dependence_[x.value()->id] == Dependence::kNone; }
  // Throws NotStatic if `x` changes within a call.
  const Literal& Known(Tensor x);

  // The emitter cannot be used afterwards.
  Module Finish(const Tensors& results);
  const std::vector<Source>& sources() const { return sources_; }

 private:
  // What a value depends on, from the least to the most.
  enum class Dependence : uint8_t { kNone, kArguments, kRunning };

  Dependence DependenceOf(const Op& op) const;
  const Literal* FindKnown(const Value* value) const;
  std::vector<Source> ExtractAsMain(Value* result);

  Environment& environment_;
  Module module_;  // The functions that main_ calls. While the environment is asked, also a main of its own.
  Function main_;
  std::vector<Source> sources_;
  std::vector<Region*> regions_;        // Those being built, outermost first.
  std::vector<Dependence> dependence_;  // By the id of a value.
  absl::flat_hash_map<const Value*, std::unique_ptr<Literal>> known_;
  std::map<std::string_view, std::string> imported_;  // The name that each one's entry function has now.

  std::string_view node_;
  std::string_view device_;
  Location location_;  // Of node_; made when first needed.
};

}  // namespace berth::tensorflow
