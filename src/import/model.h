// Reads a program in any of the formats that Berth accepts.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

#include "ir/ir.h"

namespace berth {

// Tells StableHLO text, StableHLO bytecode and jax.export files apart by their content, and returns a verified module.
// `name` stands for the input in messages and locations.
Module ReadModel(std::span<const std::byte> bytes, std::string_view name);
Module ReadModelFile(const std::filesystem::path& path);

}  // namespace berth
