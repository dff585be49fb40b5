// Kubernetes' notation for amounts: 250m, 1.5Gi, 2e9.
#pragma once

#include <cstdint>
#include <string_view>

namespace berth::node {

// The amount times `scale`, rounded up. The arithmetic is exact, so 0.1 CPU is 100 thousandths and not 101.
int64_t ParseQuantity(std::string_view text, int64_t scale);

}  // namespace berth::node
