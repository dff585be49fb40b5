#include "import/replica_groups.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "ir/dims.h"
#include "ir/literal.h"
#include "ir/sharding.h"

namespace berth {
namespace {

constexpr int64_t kMaxDevices = 1 << 16;

template <typename T>
const T& Expect(const Attribute* attribute) {
  const T* value = attribute == nullptr ? nullptr : attribute->As<T>();
  if (value == nullptr) throw InvalidArgument("'replica_groups' must be a tensor, or name a mesh and some of its axes");
  return *value;
}

// In the form that ir/sharding.h describes.
Attributes MeshOf(const Attributes& groups, const Attributes& meshes) {
  const Attribute* mesh = groups.Find("mesh");
  if (mesh != nullptr && mesh->As<std::string>() != nullptr)
    return Expect<Attributes>(meshes.Find(groups.String("mesh")));
  const auto& fields = Expect<Attributes>(mesh);
  Attribute::List names;
  Dims sizes;
  for (const Attribute& axis : Expect<Attribute::List>(fields.Find("axes"))) {
    names.emplace_back(Expect<Attributes>(&axis).String("name"));
    sizes.push_back(Expect<Attributes>(&axis).Int("size"));
  }
  const bool has_ids =
      fields.Find("device_ids") != nullptr && fields.Tensor("device_ids").type().element_count() <= kMaxDevices;
  return MakeMesh(std::move(names), std::move(sizes), has_ids ? fields.Tensor("device_ids").ToInts() : Dims());
}

// The positions of the mesh's axes that the groups run along, the major one first.
Dims GroupAxes(const Attributes& groups, const Attribute::List& names) {
  Dims positions;
  for (const Attribute& axis : Expect<Attribute::List>(groups.Find("axes"))) {
    const auto& fields = Expect<Attributes>(&axis);
    if (fields.Find("sub_axis_info") != nullptr) {
      throw Unimplemented("'replica_groups' along part of an axis").WithAdvice("List the groups' devices instead.");
    }
    const int64_t position = std::ranges::find(names, Attribute(fields.String("name"))) - names.begin();
    if (position == std::ssize(names) || std::ranges::count(positions, position) != 0) {
      throw InvalidArgument("'replica_groups' names the axis '{}' twice, or its mesh lacks it", fields.String("name"));
    }
    positions.push_back(position);
  }
  return positions;
}

}  // namespace

void ListReplicaGroups(Attributes& attributes, const Attributes& meshes) {
  const Attribute* given = attributes.Find("replica_groups");
  if (given == nullptr || given->As<Attributes>() == nullptr) return;
  const Attributes mesh = MeshOf(*given->As<Attributes>(), meshes);
  const Dims& sizes = mesh.Ints("axis_sizes");
  const Dims& ids = mesh.Ints("device_ids");
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size < 1 || size > kMaxDevices / count) throw InvalidArgument("a mesh must have 1 to {} devices", kMaxDevices);
    count *= size;
  }
  if (!ids.empty() && std::ssize(ids) != count)
    throw InvalidArgument("a mesh of {} has {} device ids", count, ids.size());

  const Dims inner = GroupAxes(*given->As<Attributes>(), Expect<Attribute::List>(mesh.Find("axis_names")));
  const Dims order = Concatenated(OtherDimensions(std::ssize(sizes), inner), inner);
  const Dims strides = RowMajorStrides(sizes);
  Dims members;
  for (int64_t member = 0; member < count; ++member) {
    int64_t position = 0;
    int64_t rest = member;
    for (const int64_t axis : std::views::reverse(order)) {
      position += rest % sizes[axis] * strides[axis];
      rest /= sizes[axis];
    }
    members.push_back(ids.empty() ? position : ids[position]);
  }
  const int64_t group_size = Product(Picked(sizes, inner));
  attributes.Set("replica_groups", Literal::FromInts(ElementType::kI64, {count / group_size, group_size}, members));
}

}  // namespace berth
