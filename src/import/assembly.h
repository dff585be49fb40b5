// Puts a module together from the ops that a reader finds. Text and bytecode differ only in how they find them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/ir.h"

namespace berth {

// What an op of the input turns into.
struct OpMeaning {
  enum class Role {
    kOp,  // An op of the IR.
    kModule,
    kFunction,
    kMesh,
    kReturn,
    kIdentity,  // Its results are its operands.
    kHint,      // Nothing.
  };

  Role role = Role::kOp;
  OpKind kind = OpKind::kForeign;
  std::string name;  // With its dialect; MHLO's ops have StableHLO's names.
};

// Throws, with advice, if Berth does not know the op or its dialect.
OpMeaning MeaningOf(std::string_view op_name);

// An op inside a function, as a reader found it.
struct FoundOp {
  Values operands;
  absl::InlinedVector<Type, 1> result_types;
  Attributes attributes;
  std::vector<Region> regions;
  Location location;
};

// Adds the op to `region`, which belongs to `function`, and returns the values that stand for its results.
Values AddOp(Function& function, Region& region, const OpMeaning& meaning, FoundOp found);

// How the readers hold a function's type, which no value has: the tuple of its inputs, then that of its results.
Type FunctionType(std::vector<Type> inputs, std::vector<Type> results);
std::span<const Type> FunctionInputs(const Type& function_type);
std::span<const Type> FunctionResults(const Type& function_type);

// Each takes the attributes of the op in MLIR's generic form (`sym_name`, `function_type`, `arg_attrs`...).
Function& AddFunction(Module& module, Function function, const Attributes& attributes);
void AddMesh(Module& module, const Attributes& attributes);
void SetModuleAttributes(Module& module, Attributes attributes);

}  // namespace berth
