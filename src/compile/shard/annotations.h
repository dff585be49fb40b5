// Reads what a program says about sharding, in Shardy's attributes or as mhlo.sharding.
#pragma once

#include <optional>
#include <vector>

#include "compile/shard/axes.h"
#include "ir/ir.h"

namespace berth::shard {

// What is settled about a value's sharding, and what propagation may still add.
struct Annotation {
  Sharding sharding;
  std::vector<bool> is_open;  // For each dimension, whether more axes may follow those that it has.
  Axes banned;                // Not to be added to any dimension.

  static Annotation Open(const Type& type) { return {Sharding::Replicated(type), std::vector(type.rank(), true)}; }
  static Annotation Closed(const Type& type) { return {Sharding::Replicated(type), std::vector(type.rank(), false)}; }
};

class AnnotationReader {
 public:
  AnnotationReader(const Module& module, AxisTable& table) : module_(module), table_(table) {}

  // From the attributes of a function's argument or result.
  std::optional<Annotation> OfInterface(const Attributes& attributes, const Type& type);
  std::optional<Annotation> OfResult(const Op& op, size_t index);
  Annotation FromShardy(const Attributes& sharding, const Type& type);
  // Those that a manual computation takes over.
  Axes ManualAxes(const Op& op);
  // The device that an op is to run on, if it names one.
  std::optional<int64_t> OnlyDevice(const Op& op) const;
  // The longest prefix of `axes` that is made of whole axes of the first mesh that was read. A caller who thinks in
  // that mesh has no name for any other sharding.
  Axes NameablePrefix(const Axes& axes) const;

 private:
  const Attributes& MeshOf(const Attributes& sharding) const;
  Axes ReadAxes(const Attributes& mesh, const Attribute::List& axes);
  Annotation FromHlo(const std::string& text, const Type& type);

  const Module& module_;
  AxisTable& table_;
  std::vector<Axes> first_mesh_;
};

// Whether the op's mhlo.sharding says that each device has values of its own.
bool IsMarkedManual(const Op& op);

}  // namespace berth::shard
