// Shardy's attributes, which the IR holds as plain dictionaries and lists.
//
//   mesh       {axis_names: [string...], axis_sizes: ints, device_ids: ints}     No ids means 0, 1, 2...
//   axis       {name: string}, and `pre_size` and `size` for a part of an axis
//   dimension  {axes: [axis...], is_closed: bool}, and `priority` if it has one  Major axis first.
//   sharding   {mesh: its name or a mesh, dimensions: [dimension...], replicated: [axis...], unreduced: [axis...]},
//              and `reduction` ("max" or "min") if the unreduced parts do not add up
//
// `sdy.sharding` is a sharding on a function's argument or result, and a list of them, one for each result, on an op.
// sharding_constraint and reshard have `sharding`. manual_computation has the lists `in_shardings`, `out_shardings`
// and `manual_axes`, the last of names.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/attribute.h"

namespace berth {

Attributes MakeMesh(Attribute::List axis_names, Dims axis_sizes, Dims device_ids);
Attributes MakeAxis(std::string name);
Attributes MakeSubAxis(std::string name, int64_t pre_size, int64_t size);
Attributes MakeDimensionSharding(Attribute::List axes, bool is_closed, std::optional<int64_t> priority);
Attributes MakeSharding(Attribute mesh, Attribute::List dimensions, Attribute::List replicated,
                        Attribute::List unreduced, std::string_view reduction);

}  // namespace berth
