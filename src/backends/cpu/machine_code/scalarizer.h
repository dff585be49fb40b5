#pragma once

#include <array>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "compile/program.h"

namespace berth::cpu {

// A node of a kernel at one point. Its type is bool or a wide one. It is never an index or a reduction.
struct ScalarOp {
  NodeKind kind;
  ElementType type;
  OpKind op = OpKind::kAdd;
  std::array<NodeId, 3> inputs = {kNoNode, kNoNode, kNoNode};
  Place place;
  Scalar constant;

  NodeId dynamic_offset() const { return inputs[kind == NodeKind::kStore ? 1 : 0]; }
};

// Whether a kernel or a copy is quicker as one op for each point than as vector loops.
bool IsWorthScalarizing(const Step& step, const Program& program);

// Unrolls kernels and copies into one straight line of ops. What one step stores and another loads is passed directly.
class Scalarizer {
 public:
  explicit Scalarizer(const Program& program) : program_(program) {}

  void Add(const Step& step);
  // The ops so far. Later ones start afresh from memory.
  std::vector<ScalarOp> Take();

 private:
  using Address = std::pair<int, int64_t>;

  void AddKernel(const Kernel& kernel);
  void AddCopy(const ProgramBuffer& from, const Place& to);
  NodeId Accumulate(const Node& node, const std::array<NodeId, 3>& inputs, NodeId total);
  NodeId AtPoint(const Node& node, const std::array<NodeId, 3>& inputs, const Dims& point);

  NodeId Push(const ScalarOp& op);
  NodeId Constant(Scalar value);
  NodeId Apply(OpKind op, ElementType type, std::array<NodeId, 3> inputs);
  NodeId Load(ElementType type, const Place& place, NodeId offset = kNoNode);
  void Store(NodeId value, const Place& place);
  void Forget(const Place& place, int64_t size);

  const Program& program_;
  std::vector<ScalarOp> ops_;
  std::map<Address, NodeId> known_contents_;
  std::map<std::pair<ElementType, uint64_t>, NodeId> constants_;
};

}  // namespace berth::cpu
