// Reads a StableHLO program in any of its formats. TensorFlow's models are read by tensorflow/.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "ir/ir.h"

namespace berth {

// Tells StableHLO text, StableHLO bytecode and jax.export files apart by their content, and returns a verified module.
// `name` stands for the input in messages and locations.
Module ReadModel(std::span<const std::byte> bytes, std::string_view name);
Module ReadModelFile(const std::filesystem::path& path);

// Likewise for text alone, whose lines are numbered from `first_line`.
Module ReadModelText(std::string_view text, std::string_view name, int first_line = 1);

// Messages quote names from the input. In a damaged file those can hold anything, and a zero byte would end what().
Error WithoutControlCharacters(const Error& error);

struct TextPart {
  std::string_view text;
  int first_line;
};
// The modules of a text that holds several, with a line `// -----` between them. A part may hold no function.
std::vector<TextPart> SplitModelText(std::string_view text);

}  // namespace berth
