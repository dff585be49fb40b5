// How each op can be split. As in an einsum, the dimensions of its operands and results are made of factors, and
// splitting a factor splits every dimension that has it.
#pragma once

#include <cstdint>
#include <vector>

#include "compile/shard/axes.h"
#include "ir/ir.h"

namespace berth::shard {

struct Factor {
  enum class Kind : uint8_t {
    kParallel,  // Each device does its part alone.
    kReduced,   // The result lacks it, so the devices' results have to be combined.
    kPicked,    // One index along it is read, which one device has.
    kShifted,   // A part of the result needs a range of the operand that reaches into the neighbours' parts.
    kWhole,     // The op needs all of it. Shardings still pass along it.
  };

  int64_t size;
  Kind kind;
  bool allows_padding;  // Whether the op tolerates parts that are rounded up.
};

struct Rule {
  std::vector<Factor> factors;
  // For each operand and then each result, the factors of each dimension, major first. A dimension without any is
  // needed whole.
  std::vector<std::vector<Dims>> tensors;

  // The axes that a tensor's sharding gives to each factor.
  std::vector<Axes> AxesByFactor(size_t tensor, const Sharding& sharding, const AxisTable& table) const;
  // The reverse. Axes of a minor factor are left out unless the factors before it are split to the full.
  Axes AxesOfDimension(const Dims& dimension, const std::vector<Axes>& by_factor, const AxisTable& table) const;
};

// For an op other than control flow.
Rule RuleOf(const Op& op);
// For `count` tensors of one shape.
Rule ElementwiseRule(const Type& type, size_t count);
// For a tensor and then one device's share of it, whose dimensions are the minor parts of its own.
Rule ShareRule(const Type& whole, const Type& share);

bool IsCallTo(const Op& op, std::string_view target);

}  // namespace berth::shard
