// Parses Shardy's attributes into the forms that ir/sharding.h describes. Each starts after the attribute's name.
#pragma once

#include "import/text/scanner.h"
#include "ir/attribute.h"

namespace berth::text {

// `<["x"=2, "y"=4], device_ids=[...]>`.
Attributes ParseMesh(Scanner& scanner);
// `<@mesh, [{"x", ?}, {}], replicated={"y"}>`.
Attributes ParseSharding(Scanner& scanner);
// `[<@mesh, [...]>, ...]`.
Attribute::List ParseShardings(Scanner& scanner);
// `{"x", "y"}`.
Attribute::List ParseAxisNames(Scanner& scanner);

}  // namespace berth::text
