#pragma once

namespace berth {

struct Target {};

}  // namespace berth
