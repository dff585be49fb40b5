#include "ir/sharding.h"

namespace berth {

Attributes MakeMesh(Attribute::List axis_names, Dims axis_sizes, Dims device_ids) {
  return {{"axis_names", std::move(axis_names)},
          {"axis_sizes", std::move(axis_sizes)},
          {"device_ids", std::move(device_ids)}};
}

Attributes MakeAxis(std::string name) { return {{"name", std::move(name)}}; }

Attributes MakeSubAxis(std::string name, int64_t pre_size, int64_t size) {
  return {{"name", std::move(name)}, {"pre_size", pre_size}, {"size", size}};
}

Attributes MakeDimensionSharding(Attribute::List axes, bool is_closed, std::optional<int64_t> priority) {
  Attributes dimension = {{"axes", std::move(axes)}, {"is_closed", is_closed}};
  if (priority) dimension.Set("priority", *priority);
  return dimension;
}

Attributes MakeSharding(Attribute mesh, Attribute::List dimensions, Attribute::List replicated,
                        Attribute::List unreduced, std::string_view reduction) {
  Attributes sharding = {{"mesh", std::move(mesh)},
                         {"dimensions", std::move(dimensions)},
                         {"replicated", std::move(replicated)},
                         {"unreduced", std::move(unreduced)}};
  if (reduction != "sum") sharding.Set("reduction", std::string(reduction));
  return sharding;
}

}  // namespace berth
