// Checks that Shardy's attributes have the forms that ir/sharding.h describes, and fit their meshes and types.
#include <algorithm>

#include "ir/verify/checks.h"

namespace berth::verify {
namespace {

const Attributes& AsDictionary(std::string_view what, const Attribute& attribute) {
  const auto* dictionary = attribute.As<Attributes>();
  if (dictionary == nullptr) throw InvalidArgument("expected {}, got another kind of attribute", what);
  return *dictionary;
}

const Attributes& MeshOf(const Module& module, const Attributes& sharding) {
  const Attribute* mesh = sharding.Find("mesh");
  if (mesh != nullptr && mesh->As<Attributes>() != nullptr) {
    CheckMesh(*mesh);
    return *mesh->As<Attributes>();
  }
  const std::string& name = sharding.String("mesh");
  if (module.meshes.Find(name) == nullptr) throw InvalidArgument("the module has no mesh named @{}", name);
  return module.meshes.Dictionary(name);
}

int64_t AxisSize(const Attributes& mesh, const Attributes& axis) {
  const Attribute::List& names = ListAttribute(mesh, "axis_names");
  const auto name = std::ranges::find(names, Attribute(axis.String("name")));
  if (name == names.end()) throw InvalidArgument("the mesh has no axis named '{}'", axis.String("name"));
  const int64_t whole = mesh.Ints("axis_sizes")[name - names.begin()];
  if (axis.Find("size") == nullptr) return whole;
  for (const std::string_view field : {"pre_size", "size"}) RequireAtLeast(field, axis.Int(field), 1);
  RequireMultiple("the size of an axis", whole, axis.Int("pre_size"));
  RequireMultiple("what is left of an axis after pre_size", whole / axis.Int("pre_size"), axis.Int("size"));
  return axis.Int("size");
}

void CheckAxes(const Attributes& mesh, const Attribute::List& axes) {
  for (const Attribute& axis : axes) AxisSize(mesh, AsDictionary("an axis", axis));
}

// Returns the number of dimensions that the sharding describes.
size_t CheckForm(const Module& module, const Attribute& attribute) {
  const Attributes& sharding = AsDictionary("a sharding", attribute);
  const Attributes& mesh = MeshOf(module, sharding);
  const Attribute::List& dimensions = ListAttribute(sharding, "dimensions");
  for (const Attribute& entry : dimensions) {
    const Attributes& dimension = AsDictionary("a dimension's sharding", entry);
    dimension.Bool("is_closed");
    CheckAxes(mesh, ListAttribute(dimension, "axes"));
  }
  CheckAxes(mesh, ListAttribute(sharding, "replicated"));
  CheckAxes(mesh, ListAttribute(sharding, "unreduced"));
  return dimensions.size();
}

// The part of a `global` tensor that each device has inside a manual computation.
Type LocalType(const Module& module, const Attributes& sharding, const Attribute::List& manual_axes,
               const Type& global) {
  const Attribute::List& dimensions = ListAttribute(sharding, "dimensions");
  if (dimensions.empty()) return global;
  const Attributes& mesh = MeshOf(module, sharding);
  Dims shape = global.dims();
  for (size_t i = 0; i < shape.size(); ++i) {
    for (const Attribute& entry : ListAttribute(*dimensions[i].As<Attributes>(), "axes")) {
      const Attributes& axis = *entry.As<Attributes>();
      if (shape[i] == kUnknownDim || std::ranges::count(manual_axes, Attribute(axis.String("name"))) == 0) continue;
      const int64_t parts = AxisSize(mesh, axis);
      RequireMultiple("a size that a manual axis splits", shape[i], parts);
      shape[i] /= parts;
    }
  }
  return global.WithDims(std::move(shape));
}

void CheckManualValues(const Module& module, const Op& op, std::string_view name, const Values& outside,
                       const Values& inside) {
  const Attribute::List& shardings = ListAttribute(op.attributes, name);
  RequireCount(name, shardings.size(), outside.size());
  RequireCount("values that enter or leave the body", inside.size(), outside.size());
  const Attribute::List& manual_axes = ListAttribute(op.attributes, "manual_axes");
  for (size_t i = 0; i < outside.size(); ++i) {
    CheckSharding(module, shardings[i], outside[i]->type);
    RequireSameType("a value's part inside the body", inside[i]->type,
                    LocalType(module, *shardings[i].As<Attributes>(), manual_axes, outside[i]->type));
  }
}

void RequireNames(std::string_view what, const Attribute::List& names) {
  for (const Attribute& name : names) {
    if (name.As<std::string>() == nullptr) throw InvalidArgument("{} must be strings", what);
  }
}

}  // namespace

void CheckMesh(const Attribute& attribute) {
  const Attributes& mesh = AsDictionary("a mesh", attribute);
  const Attribute::List& names = ListAttribute(mesh, "axis_names");
  RequireNames("a mesh's axis names", names);
  RequireCount("a mesh's axis sizes", mesh.Ints("axis_sizes").size(), names.size());
  int64_t device_count = 1;
  for (const int64_t size : mesh.Ints("axis_sizes")) {
    RequireAtLeast("the size of a mesh's axis", size, 1);
    RequireAtMost("the size of a mesh's axis", size, kMaxSize / device_count);
    device_count *= size;
  }
  const Dims& ids = mesh.Ints("device_ids");
  if (!ids.empty()) RequireCount("a mesh's device ids", ids.size(), device_count);
  for (const int64_t id : ids) RequireAtLeast("a device id", id, 0);
}

void CheckSharding(const Module& module, const Attribute& sharding, const Type& type) {
  // A value that lives on one device has no dimensions in its sharding, whatever its rank.
  if (const size_t rank = CheckForm(module, sharding); rank != 0) RequireRank("the sharded value", type, rank);
}

void CheckShardings(const Module& module, const Op& op) {
  if (op.kind == OpKind::kManualComputation) {
    RequireNames("manual_axes", ListAttribute(op.attributes, "manual_axes"));
    CheckManualValues(module, op, "in_shardings", op.operands, op.regions[0].arguments);
    CheckManualValues(module, op, "out_shardings", op.results, op.regions[0].results);
  } else if (op.kind == OpKind::kShardingConstraint || op.kind == OpKind::kReshard) {
    CheckSharding(module, op.attributes.Dictionary("sharding"), op.type());
  }
  if (op.attributes.Find("sdy.sharding") == nullptr) return;
  // An op without results may have a sharding to say where it runs, and a tuple has one for each member.
  const Attribute::List& shardings = ListAttribute(op.attributes, "sdy.sharding");
  for (size_t i = 0; i < shardings.size(); ++i) {
    if (shardings.size() == op.results.size() && Result(op, i).is_tensor()) {
      CheckSharding(module, shardings[i], Result(op, i));
    } else {
      CheckForm(module, shardings[i]);
    }
  }
}

}  // namespace berth::verify
