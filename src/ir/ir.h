// The IR: functions of ops in SSA form, shaped like StableHLO.
//
// There are no use lists and no editing in place. A pass reads one function and builds another, which keeps every
// pass linear in the size of the program.
#pragma once

#include <absl/container/inlined_vector.h>

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/attribute.h"
#include "ir/ops.h"
#include "ir/type.h"

namespace berth {

// The line of the user's program that an op came from.
struct SourceLine {
  std::string file;
  int line = 0;
  std::string scope;  // The framework's name for the op, such as "jit(f)/sin". May be empty.
};
// Null when unknown. Ops from one line share one.
using Location = std::shared_ptr<const SourceLine>;

// "model.py:12", or the scope where there is no file, or nothing.
std::string ToString(const Location& location);

struct Op;

struct Value {
  Type type;
  Op* producer = nullptr;  // Null for a region's argument.
  int index = 0;           // Among the producer's results, or the region's arguments.
  int id = 0;              // Dense within the function, for side tables.
};

using Values = absl::InlinedVector<Value*, 3>;

// A block of ops, each after those that it uses. It may use the values of the regions around it.
struct Region {
  Values arguments;
  std::vector<Op*> ops;
  Values results;
};

struct Op {
  OpKind kind;
  Values operands;
  Values results;
  Attributes attributes;
  std::vector<Region> regions;
  Location location;

  Value* result() const { return results[0]; }
  const Type& type() const { return results[0]->type; }
  // The name in the input, for messages: "stablehlo.add", "chlo.erf".
  std::string_view name() const;
};

// Owns its ops and values, whose addresses stay fixed even when the function is moved.
class Function {
 public:
  Function() = default;
  Function(Function&&) = default;
  Function& operator=(Function&&) = default;
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function() = default;

  Value* AddArgument(Region& region, Type type);
  // Makes an op that is in no region yet.
  Op* NewOp(OpKind kind, Values operands, std::span<const Type> result_types, Attributes attributes = {},
            Location location = {});
  int value_count() const { return static_cast<int>(values_.size()); }

  std::string name;
  bool is_public = true;
  Region body;
  // One dictionary for each argument and each result: donation, sharding, names.
  std::vector<Attributes> argument_attributes;
  std::vector<Attributes> result_attributes;
  // The user's name for each argument, or an empty string.
  std::vector<std::string> argument_names;

 private:
  std::deque<Op> ops_;
  std::deque<Value> values_;
};

struct Module {
  std::string name;
  Attributes attributes;
  Attributes meshes;  // Shardy's device meshes, by name.
  std::map<std::string, Function, std::less<>> functions;

  // Throws if there is no such function.
  const Function& function(std::string_view function_name) const;
  // The function named "main", or else the only public one. Throws if there is neither.
  const Function& entry() const;
};

std::vector<Type> TypesOf(std::span<Value* const> values);

}  // namespace berth
